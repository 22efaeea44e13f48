"""One attempt at a job: running it, reporting its progress, and publishing its result."""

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
from webapp.core import storage
from webapp.core.storage import copies
from webapp.datasets.option_labels import label_option
from webapp.jobs.models import PREVIEWS, Job
from workers import lifecycle
from workers.mirror import sync_folder
from workers.outages import retry_database

REPORT_INTERVAL_S = 1
MAX_REPORTS = 120  # the time left is estimated from the last two minutes
MIN_ESTIMATE_WINDOW_S = 2
MIN_FREE_BYTES = 2**20
DISK_FULL = "The server's disk is full. Once there is room, resume the job."


class Superseded(Exception):
    """The job was given to another worker while this one was frozen or disconnected."""


def run(job: Job) -> None:
    """Run the job and publish its result. Bad input or a full disk fails the job; other errors are raised."""
    try:
        with copies.pin_used():
            result = _run_kind(job)
            retry_database(partial(lifecycle.publish, job, _store_outputs(job), result))
    except Superseded:
        pass
    except Exception as error:
        if _is_disk_full_error(error):
            message = DISK_FULL
        elif isinstance(error, BadInput):
            message = error.message(label_option)
        else:
            raise
        if retry_database(lifecycle.current_attempt(job).exists):  # so it was not published
            shutil.rmtree(job.out_folder, ignore_errors=True)  # the database may need that room to record the failure
        retry_database(partial(lifecycle.fail, job, message))


def _run_kind(job: Job) -> Callable[[], dict[str, Any] | None]:
    """Run the module for the job's kind, and return a function that gives the job's result."""
    kind = import_module(f"workers.kinds.{job.kind}")
    work = (job.assists or job).work_folder
    for folder in (work, job.out_folder):
        if settings.S3_URL:
            copies.mark_used(folder)
        folder.mkdir(parents=True, exist_ok=True)
    wanted = getattr(kind, "needs_file", lambda name: True)
    with sync_folder(work, f"{job.pk}-{job.attempt}", wanted, shared=bool(job.assists)):
        result = kind.run(job, ProgressReporter(job))
    return result if callable(result) else lambda: result


def _store_outputs(job: Job) -> list[str]:
    """Store the attempt's files, including its final previews, and return their names."""
    for name in PREVIEWS.get(job.kind, ()):
        if (job.work_folder / name).exists():
            (job.out_folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(job.work_folder / name, job.out_folder / name)
    files = sorted(path for path in job.out_folder.rglob("*") if path.is_file())
    for path in files:
        storage.put(path)
    return [path.relative_to(job.out_folder).as_posix() for path in files]


def _is_disk_full_error(error: Exception) -> bool:
    """Return whether a full disk caused the error. Also checks the free space, as libraries report it in many ways."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return shutil.disk_usage(settings.FILES_DIR).free < MIN_FREE_BYTES


class ProgressReporter:
    """Writes the progress and the estimated time left to the job's row."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._reports: deque[tuple[float, float]] = deque(maxlen=MAX_REPORTS)

    def __call__(self, done: float) -> None:
        now = time.monotonic()
        if self._reports and now - self._reports[-1][0] < REPORT_INTERVAL_S:
            return
        if self._reports and self._reports[-1][1] < self._job.progress:
            self._reports.clear()  # catching up with an earlier attempt does not show the real speed
        self._reports.append((now, done))
        since, before = self._reports[0]
        can_estimate = done > before and now - since >= MIN_ESTIMATE_WINDOW_S
        seconds_left = round((1 - done) * (now - since) / (done - before)) if can_estimate else None
        try:
            if not lifecycle.current_attempt(self._job).update(progress=round(done, 4), seconds_left=seconds_left):
                raise Superseded
        except db.Error:  # a lost progress update must not end hours of work
            db.connection.close()
