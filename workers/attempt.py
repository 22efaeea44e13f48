"""One attempt at a job: its work, its progress, and its end."""

import errno
import shutil
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from django import db
from django.conf import settings

from ml.errors import BadInput
from webapp import storage
from webapp.jobs.models import PREVIEWS, Job
from webapp.stores import copies
from workers import lifecycle
from workers.mirror import mirrored
from workers.outages import patiently

REPORT_EVERY_S = 1
PACE_REPORTS = 120  # the time left follows the pace of the last two minutes
LEAST_PACE_S = 2
NO_ROOM_BYTES = 2**20
DISK_FULL = "The server's disk is full. Once there is room, resume the job."


class Superseded(Exception):
    """The job was given to another worker, while this one's was frozen or cut off."""


def run(job: Job) -> None:
    """A fault that the user can mend fails the job. Any other is a crash, after which the job is tried again."""
    try:
        with copies.held():
            result = _work(job)
            patiently(partial(lifecycle.publish, job, _store_outputs(job), result))
    except Superseded:
        pass
    except Exception as error:
        if not (message := DISK_FULL if _is_for_lack_of_room(error) else isinstance(error, BadInput) and str(error)):
            raise
        if patiently(lifecycle.owned(job).exists):  # so it was not published
            shutil.rmtree(job.out_folder, ignore_errors=True)  # the database may need that room to say so
        patiently(partial(lifecycle.fail, job, message))


def _work(job: Job) -> Callable[[], dict[str, Any] | None]:
    kind = import_module(f"workers.kinds.{job.kind}")
    work = (job.assists or job).work_folder
    for folder in (work, job.out_folder):
        if settings.S3_URL:
            copies.use(folder)
        folder.mkdir(parents=True, exist_ok=True)
    with mirrored(work, f"{job.pk}-{job.attempt}", getattr(kind, "needs", lambda name: True), shared=bool(job.assists)):
        result = kind.run(job, Reporter(job))
    return result if callable(result) else lambda: result


def _store_outputs(job: Job) -> list[str]:
    for name in PREVIEWS.get(job.kind, ()):  # the last ones stay, as results
        if (job.work_folder / name).exists():
            (job.out_folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(job.work_folder / name, job.out_folder / name)
    files = sorted(path for path in job.out_folder.rglob("*") if path.is_file())
    for path in files:
        storage.put(path)
    return [path.relative_to(job.out_folder).as_posix() for path in files]


def _is_for_lack_of_room(error: Exception) -> bool:
    """Libraries word that in many ways, and some blame the file, so the disk is asked too."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return shutil.disk_usage(settings.FILES_DIR).free < NO_ROOM_BYTES


class Reporter:
    """Writes progress and the time left to the job's row."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._reports: deque[tuple[float, float]] = deque(maxlen=PACE_REPORTS)

    def __call__(self, done: float) -> None:
        now = time.monotonic()
        if self._reports and now - self._reports[-1][0] < REPORT_EVERY_S:
            return
        if self._reports and self._reports[-1][1] < self._job.progress:
            self._reports.clear()  # catching up with an earlier attempt says nothing of the pace
        self._reports.append((now, done))
        since, before = self._reports[0]
        paced = done > before and now - since >= LEAST_PACE_S
        seconds_left = round((1 - done) * (now - since) / (done - before)) if paced else None
        try:
            if not lifecycle.owned(self._job).update(progress=round(done, 4), seconds_left=seconds_left):
                raise Superseded
        except db.Error:  # hours of work do not end for a progress bar
            db.connection.close()
