"""One attempt at a job: its work, its progress, and its end."""

import errno
import shutil
import time
from collections import deque
from importlib import import_module

from django import db

from ml.errors import BadInput
from webapp.jobs.models import Job
from workers import lifecycle

REPORT_EVERY_S = 1
PACE_REPORTS = 120  # the time left follows the pace of the last two minutes
LEAST_PACE_S = 2


def run(job: Job) -> None:
    """A fault that the user can mend fails the job. Any other is a crash, after which the job is tried again."""
    kind = import_module(f"workers.kinds.{job.kind}")
    try:
        for folder in (job.work_folder, job.out_folder):
            folder.mkdir(parents=True, exist_ok=True)
        result = kind.run(job, Reporter(job))
        for name, preview in job.previews.items():  # the last ones stay, as results
            (job.out_folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(preview, job.out_folder / name)
        lifecycle.publish(job, result if callable(result) else lambda: result)
    except BadInput as error:
        lifecycle.fail(job, str(error))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        lifecycle.fail(job, "The server's disk is full. Once there is room, resume the job.")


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
            lifecycle.owned(self._job).update(progress=round(done, 4), seconds_left=seconds_left)
        except db.Error:  # hours of work do not end for a progress bar
            db.connection.close()
