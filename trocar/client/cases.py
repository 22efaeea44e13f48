import csv
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, Literal

from ml.files import staged
from trocar.client.connection import ClientError, Unanswered
from trocar.client.download import download
from trocar.client.learning import Models
from trocar.client.recordings import find_cases
from trocar.client.resource import AnyPath, ModelRef, Ref, Resource, id_of
from trocar.client.types import Case, Episode, Job, Redaction, Redactions
from trocar.client.upload import File, upload

BAD_FILE = {400, 413, 460}  # statuses that say nothing against the next case
ModelChoice = ModelRef | list[ModelRef] | tuple[ModelRef, ...] | None  # one model, a pair, or the promoted one

log = logging.getLogger(__name__)


class Cases(Resource[Case]):
    noun = "cases"

    def upload(
        self,
        *videos: AnyPath,
        name: str | None = None,
        tags: Sequence[str] = (),
        model: ModelChoice = None,
        quick: bool = False,
        bench: bool = False,
    ) -> Job:
        """Gives the analysis of a case, whose parts are in this order. What the site already has is not done again."""
        options = _options(model, quick, bench)
        files = [File.read(Path(video)) for video in videos]
        if len({file.sha256 for file in files}) < max(1, len(files)):
            raise ClientError("A case needs at least one video, and no part twice.", 400)
        patience = self._connection.patience()
        while not (case := next(self.all(sha256=",".join(file.sha256 for file in files)), None)):
            uploads = [upload(self._connection, file) for file in files]
            try:
                return self._connection.call("POST", "cases/", uploads=uploads, name=name, tags=tags, **options)["job"]
            except Unanswered as error:  # it may have been made all the same
                patience.pause(error)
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
        """Gives, by its path, the analysis of each video that is named or that lies in a named folder at any depth.

        With `parts`, the videos of one folder are one case, and so are those that are named. If the site refuses some,
        the others are still sent, and then the error names them all.
        """
        for reference in _model_ids(model):
            Models(self._connection).get(reference)  # so that a wrong one is told before anything is sent
        jobs: dict[Path, Job] = {}
        faults = []
        for videos in find_cases(list(map(Path, paths)), parts):
            try:
                job = self.upload(*videos, tags=tags, model=model, quick=quick, bench=bench)
            except ClientError as error:
                if error.status not in BAD_FILE:
                    raise
                faults.append(f"{videos[0]}: {str(error).removeprefix(f'{videos[0].name}: ')}")
                continue
            if original := next((path for path, known in jobs.items() if known["id"] == job["id"]), None):
                log.warning("%s is a copy of %s, and is left out.", videos[0], original)
            else:
                jobs[videos[0]] = job
        if faults:
            advice = f"The site has the other {len(jobs)}. Leave these out, and run this again."
            raise ClientError("\n".join([*faults, advice]), 400)
        return jobs

    def analyse(
        self, case: Ref, *, model: ModelChoice = None, quick: bool = False, bench: bool = False, force: bool = False
    ) -> Job:
        """Gives the analysis with this model and these options: a new one only if there is none, or by `force`."""
        body = _options(model, quick, bench) | {"force": force}
        return self._connection.request("POST", self._at(case, "analyses/"), json=body, repeatable=not force).json()

    def change(self, case: Ref, *, name: str | None = None, tags: Sequence[str] | None = None) -> Case:
        return self._connection.call("PATCH", self._at(case), name=name, tags=tags)

    def delete(self, case: Ref) -> None:
        """Deletes the recording, and all that was made from it."""
        self._connection.call("DELETE", self._at(case))

    def export(
        self,
        target: AnyPath,
        analyses: Mapping[Path, Job] | Iterable[Ref] | None = None,
        *,
        rows: Literal["cases", "episodes", "comments"] = "cases",
        **filters: Any,
    ) -> None:
        """Writes one CSV of these analyses or, with none, of the cases that the filters match.

        Given what `upload_all` returns, it puts each video's path first. The site itself keeps those out of results.
        """
        if analyses is not None and filters:
            raise ClientError(f"Give either analyses or filters: {', '.join(filters)} would not be applied.", 400)
        paths: dict[str, Path] = {}
        if isinstance(analyses, Mapping):
            paths = {job["id"]: path for path, job in analyses.items()}
            analyses = list(paths)
        body = {"rows": rows} | ({} if analyses is None else {"analyses": list(map(id_of, analyses))})
        answer = self._connection.request("POST", "cases/export/", json=body, params=filters)
        with staged(Path(target).parent) as scratch:
            (scratch / Path(target).name).write_bytes(_with_paths(answer.content, paths) if paths else answer.content)

    def episodes(self, case: Ref, **filters: Any) -> Iterator[Episode]:
        """Each with the model's finding and the person's review."""
        return self._connection.pages(self._at(case, "episodes/"), **filters)

    def clip(self, case: Ref, start_s: float, end_s: float, *, overlay: bool = True) -> Job:
        return self._connection.call("POST", self._at(case, "clips/"), start_s=start_s, end_s=end_s, overlay=overlay)

    def redactions(self, case: Ref) -> Redactions:
        """Returns what is hidden in the case's pictures."""
        return self._connection.call("GET", self._at(case, "redactions/"))

    def redact(
        self, case: Ref, *, hide: Sequence[Mapping[str, Any]] = (), restore: Sequence[Redaction] = ()
    ) -> list[Job]:
        """Hides or restores areas in every output of the case, and returns the jobs that draw its pictures again.

        An area to hide has a `box`, a `start_s` and an `end_s`, or all three. One to restore comes from `redactions`.
        """
        return self._connection.call("POST", self._at(case, "redactions/"), hide=hide, restore=restore)["jobs"]

    def check_text(self, case: Ref) -> list[Job]:
        """Returns the jobs that search the case's 0.1.0 analyses for text, and hide it."""
        return self._connection.call("POST", self._at(case, "redactions/check/"))["jobs"]

    def summary(self, case: Ref, target: AnyPath) -> None:
        """Saves the one-page PDF, which follows the review."""
        download(self._connection, self._at(case, "exports/summary.pdf"), Path(target))


def _options(model: ModelChoice, quick: bool, bench: bool) -> dict[str, Any]:
    return {"model": _model_ids(model), "quick": quick, "bench": bench}


def _model_ids(model: ModelChoice) -> list[str]:
    if model is None:
        return []
    return [id_of(one) for one in model] if isinstance(model, list | tuple) else [id_of(model)]


def _with_paths(table: bytes, paths: Mapping[str, Path]) -> bytes:
    header, *rows = csv.reader(StringIO(table.decode("utf-8-sig"), newline=""))
    writer = csv.writer(text := StringIO())
    writer.writerow(["file", *header])
    for row in rows:
        path = paths[row[header.index("analysis")]].as_posix()
        writer.writerow([f"./{path}" if path[0] in "=+-@\t\r " else path, *row])  # a spreadsheet would run a formula
    return text.getvalue().encode("utf-8-sig", "replace")
