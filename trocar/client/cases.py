import csv
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, Literal

from ml.files import staged
from trocar.client.connection import ClientError, NoResponseError
from trocar.client.download import download
from trocar.client.learning import Models
from trocar.client.recordings import find_cases
from trocar.client.resource import AnyPath, ModelRef, Ref, Resource, id_of
from trocar.client.types import Case, Episode, Job, Redaction, Redactions
from trocar.client.upload import File, upload

BAD_FILE_STATUSES = {400, 413, 460}  # these concern one file, so other uploads can continue
ModelChoice = ModelRef | list[ModelRef] | tuple[ModelRef, ...] | None  # one model, a pair, or the promoted one

log = logging.getLogger(__name__)


class Cases(Resource[Case]):
    endpoint = "cases"

    def upload(
        self,
        *videos: AnyPath,
        name: str | None = None,
        tags: Sequence[str] = (),
        model: ModelChoice = None,
        quick: bool = False,
        bench: bool = False,
    ) -> Job:
        """Upload videos as the parts of one case, in order, and return its analysis job. Repeats no finished work."""
        options = _analysis_options(model, quick, bench)
        files = [File.read(Path(video)) for video in videos]
        if len({file.sha256 for file in files}) < max(1, len(files)):
            raise ClientError("A case needs at least one video, and no part twice.", 400)
        backoff = self._connection.backoff()
        while not (case := next(self.all(sha256=",".join(file.sha256 for file in files)), None)):
            uploads = [upload(self._connection, file) for file in files]
            try:
                return self._connection.call("POST", "cases/", uploads=uploads, name=name, tags=tags, **options)["job"]
            except NoResponseError as error:  # the case may have been created anyway
                backoff.wait(error)
        if not set(tags).issubset(case["tags"]):
            self._connection.request("POST", "cases/tag/", json={"cases": [case["id"]], "add": list(tags)})
        return self.analyse(case, model=model, quick=quick, bench=bench)

    def upload_all(
        self,
        *paths: AnyPath,
        parts: bool = False,
        tags: Sequence[str] = (),
        model: ModelChoice = None,
        quick: bool = False,
        bench: bool = False,
    ) -> dict[Path, Job]:
        """Upload videos and folders (searched recursively), and return each case's analysis job by its first video.

        With `parts`, each folder's videos form one case, as do the videos named directly. If the site rejects some
        videos, the rest are still uploaded, and one error then lists the rejected ones.
        """
        for reference in _model_ids(model):
            Models(self._connection).get(reference)  # report an unknown model before uploading
        jobs: dict[Path, Job] = {}
        errors = []
        for videos in find_cases(list(map(Path, paths)), parts):
            try:
                job = self.upload(*videos, tags=tags, model=model, quick=quick, bench=bench)
            except ClientError as error:
                if error.status not in BAD_FILE_STATUSES:
                    raise
                errors.append(f"{videos[0]}: {str(error).removeprefix(f'{videos[0].name}: ')}")
                continue
            if original := next((path for path, known in jobs.items() if known["id"] == job["id"]), None):
                log.warning("%s is a copy of %s, and is left out.", videos[0], original)
            else:
                jobs[videos[0]] = job
        if errors:
            advice = f"The site has the other {len(jobs)}. Leave these out, and run this again."
            raise ClientError("\n".join([*errors, advice]), 400)
        return jobs

    def analyse(
        self, case: Ref, *, model: ModelChoice = None, quick: bool = False, bench: bool = False, force: bool = False
    ) -> Job:
        """Return the case's analysis job for these options. Queues a new one if there is none, or with `force`."""
        body = _analysis_options(model, quick, bench) | {"force": force}
        return self._connection.request("POST", self._url(case, "analyses/"), json=body, repeatable=not force).json()

    def change(self, case: Ref, *, name: str | None = None, tags: Sequence[str] | None = None) -> Case:
        """Rename the case or replace its tags."""
        return self._connection.call("PATCH", self._url(case), name=name, tags=tags)

    def delete(self, case: Ref) -> None:
        """Delete the case's recording and everything derived from it."""
        self._connection.call("DELETE", self._url(case))

    def export(
        self,
        target: AnyPath,
        analyses: Mapping[Path, Job] | Iterable[Ref] | None = None,
        *,
        rows: Literal["cases", "episodes", "comments"] = "cases",
        **filters: Any,
    ) -> None:
        """Write one CSV of the given analyses, or else of the cases that match the filters.

        Given the result of `upload_all`, it adds a first column with each video's path, which the site leaves out.
        """
        if analyses is not None and filters:
            raise ClientError(f"Give either analyses or filters: {', '.join(filters)} would not be applied.", 400)
        paths: dict[str, Path] = {}
        if isinstance(analyses, Mapping):
            paths = {job["id"]: path for path, job in analyses.items()}
            analyses = list(paths)
        body = {"rows": rows} | ({} if analyses is None else {"analyses": list(map(id_of, analyses))})
        response = self._connection.request("POST", "cases/export/", json=body, params=filters)
        with staged(Path(target).parent) as scratch:
            (scratch / Path(target).name).write_bytes(
                _add_path_column(response.content, paths) if paths else response.content
            )

    def episodes(self, case: Ref, **filters: Any) -> Iterator[Episode]:
        """Yield the case's episodes, each with the model's finding and its review."""
        return self._connection.pages(self._url(case, "episodes/"), **filters)

    def clip(self, case: Ref, start_s: float, end_s: float, *, overlay: bool = True) -> Job:
        """Queue a job that cuts this time range as a video clip."""
        return self._connection.call("POST", self._url(case, "clips/"), start_s=start_s, end_s=end_s, overlay=overlay)

    def redactions(self, case: Ref) -> Redactions:
        """Return what is hidden in the case's frames."""
        return self._connection.call("GET", self._url(case, "redactions/"))

    def redact(
        self, case: Ref, *, hide: Sequence[Mapping[str, Any]] = (), restore: Sequence[Redaction] = ()
    ) -> list[Job]:
        """Hide or restore areas in every output of the case, and return the jobs that render the outputs again.

        An area to hide has a `box`, a `start_s` and an `end_s`, or all three. One to restore comes from `redactions`.
        """
        return self._connection.call("POST", self._url(case, "redactions/"), hide=hide, restore=restore)["jobs"]

    def check_text(self, case: Ref) -> list[Job]:
        """Queue jobs that find and hide burned-in text in the case's analyses from 0.1.0, and return them."""
        return self._connection.call("POST", self._url(case, "redactions/check/"))["jobs"]

    def summary(self, case: Ref, target: AnyPath) -> None:
        """Download the one-page PDF summary, which reflects the review."""
        download(self._connection, self._url(case, "exports/summary.pdf"), Path(target))


def _analysis_options(model: ModelChoice, quick: bool, bench: bool) -> dict[str, Any]:
    return {"model": _model_ids(model), "quick": quick, "bench": bench}


def _model_ids(model: ModelChoice) -> list[str]:
    if model is None:
        return []
    return [id_of(one) for one in model] if isinstance(model, list | tuple) else [id_of(model)]


def _add_path_column(table: bytes, paths: Mapping[str, Path]) -> bytes:
    header, *rows = csv.reader(StringIO(table.decode("utf-8-sig"), newline=""))
    writer = csv.writer(text := StringIO())
    writer.writerow(["file", *header])
    for row in rows:
        path = paths[row[header.index("analysis")]].as_posix()
        writer.writerow([f"./{path}" if path[0] in "=+-@\t\r " else path, *row])  # a spreadsheet would run a formula
    return text.getvalue().encode("utf-8-sig", "replace")
