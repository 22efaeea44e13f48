import logging
import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from trocar.client.connection import ClientError
from trocar.client.download import download
from trocar.client.resource import AnyPath, Ref, Resource
from trocar.client.types import Job, LogLine
from trocar.progress import progress_bar

LOOK_EVERY_S = 1

log = logging.getLogger(__name__)


class Jobs(Resource[Job]):
    noun = "jobs"

    def wait(self, job: Ref) -> Job:
        """Gives the job once it has succeeded, and raises if it fails or is cancelled."""
        [ended] = self._ended([job])
        if ended["state"] != "succeeded":
            raise ClientError(_why(ended))
        return ended

    def wait_all(self, jobs: Iterable[Ref]) -> list[Job]:
        """Gives the jobs once all have ended. One that did not succeed is logged, and holds up no other."""
        ended = self._ended(list(jobs))
        for job in ended:
            if job["state"] != "succeeded":
                log.warning(_why(job))
        return ended

    def fetch(self, job: Ref, folder: AnyPath, *names: str) -> list[Path]:
        """Saves the named files of a job, or all, but for those that are there. One that has not succeeded has none."""
        job = self.get(job)
        if job["state"] != "succeeded":
            return []
        if unknown := [name for name in names if name not in job["files"]]:
            raise ClientError(
                f"The job {job['id']} has no {unknown[0]}. It has {', '.join(job['files']) or 'no file'}."
            )
        made = datetime.fromisoformat(job["finished_at"] or "").timestamp()
        paths = {name: Path(folder, name) for name in names or job["files"]}
        for name, path in paths.items():
            if not path.resolve().is_relative_to(Path(folder).resolve()):
                raise ClientError(f"{name}: this file of the job {job['id']} would lie outside {folder}")
            # Results change only with `finished_at`, so a file that bears that time to the microsecond is current.
            if not path.exists() or abs(path.stat().st_mtime - made) > 1e-6:
                download(self._connection, job["files"][name], path)
                os.utime(path, (made, made))
        return list(paths.values())

    def log(self, job: Ref) -> Iterator[LogLine]:
        return self._connection.pages(self._at(job, "log/"))

    def cancel(self, job: Ref) -> Job:
        return self._connection.call("POST", self._at(job, "cancel/"))

    def resume(self, job: Ref) -> Job:
        """Queues a failed or cancelled job again, to go on from its last checkpoint."""
        return self._connection.call("POST", self._at(job, "resume/"))

    def _ended(self, jobs: list[Ref]) -> list[Job]:
        """A team's jobs run in their order, so it asks after one at a time."""
        ended: list[Job] = []
        with progress_bar(f"Waiting for {len(jobs)} jobs" if jobs[1:] else "Waiting") as progress:
            for ref in jobs:
                while (job := self.get(ref))["state"] in ("queued", "running"):
                    progress((len(ended) + job["progress"]) / len(jobs))
                    time.sleep(LOOK_EVERY_S)
                ended.append(job)
        return ended


def _why(job: Job) -> str:
    subject = f"The {job['kind']} job {job['id']}"
    return f"{subject} failed: {job['error']}" if job["state"] == "failed" else f"{subject} was cancelled."
