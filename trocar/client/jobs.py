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

POLL_INTERVAL_S = 1

log = logging.getLogger(__name__)


class Jobs(Resource[Job]):
    endpoint = "jobs"

    def wait(self, job: Ref) -> Job:
        """Wait for the job and return it. Raises ClientError if it fails or is cancelled."""
        [ended] = self._poll([job])
        if ended["state"] != "succeeded":
            raise ClientError(_failure_message(ended))
        return ended

    def wait_all(self, jobs: Iterable[Ref]) -> list[Job]:
        """Wait for all the jobs and return them. Those that do not succeed are logged, and do not raise."""
        ended = self._poll(list(jobs))
        for job in ended:
            if job["state"] != "succeeded":
                log.warning(_failure_message(job))
        return ended

    def fetch(self, job: Ref, folder: AnyPath, *names: str) -> list[Path]:
        """Download a job's named files, or all, and return their paths: none unless the job has succeeded."""
        job = self.get(job)
        if job["state"] != "succeeded":
            return []
        if unknown := [name for name in names if name not in job["files"]]:
            raise ClientError(
                f"The job {job['id']} has no {unknown[0]}. It has {', '.join(job['files']) or 'no file'}."
            )
        finished_at = datetime.fromisoformat(job["finished_at"] or "").timestamp()
        paths = {name: Path(folder, name) for name in names or job["files"]}
        for name, path in paths.items():
            if not path.resolve().is_relative_to(Path(folder).resolve()):
                raise ClientError(f"{name}: this file of the job {job['id']} would be saved outside {folder}")
            # Results change only with `finished_at`, so a file with exactly that mtime is up to date.
            if not path.exists() or abs(path.stat().st_mtime - finished_at) > 1e-6:
                download(self._connection, job["files"][name], path)
                os.utime(path, (finished_at, finished_at))
        return list(paths.values())

    def log(self, job: Ref) -> Iterator[LogLine]:
        return self._connection.pages(self._url(job, "log/"))

    def cancel(self, job: Ref) -> Job:
        return self._connection.call("POST", self._url(job, "cancel/"))

    def resume(self, job: Ref) -> Job:
        """Queue a failed or cancelled job again, to continue from its last checkpoint."""
        return self._connection.call("POST", self._url(job, "resume/"))

    def _poll(self, jobs: list[Ref]) -> list[Job]:
        """Poll until all the jobs have ended. A team's jobs run in order, so one is polled at a time."""
        ended: list[Job] = []
        with progress_bar(f"Waiting for {len(jobs)} jobs" if jobs[1:] else "Waiting") as progress:
            for ref in jobs:
                while (job := self.get(ref))["state"] in ("queued", "running"):
                    progress((len(ended) + job["progress"]) / len(jobs))
                    time.sleep(POLL_INTERVAL_S)
                ended.append(job)
        return ended


def _failure_message(job: Job) -> str:
    subject = f"The {job['kind']} job {job['id']}"
    return f"{subject} failed: {job['error']}" if job["state"] == "failed" else f"{subject} was cancelled."
