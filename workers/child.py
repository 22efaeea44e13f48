"""The process of one attempt, so that a crash, a leak or torch never reaches the worker."""

import logging
import os
import sys
from collections.abc import Callable
from functools import partial

import django

from workers import lifeline

PATIENT_QUEUES = ("datasets", "training")  # the others get the cores first

log = logging.getLogger("workers.child")


class ToJobLog(logging.Handler):
    """Passes on what the work says of itself, such as the device that it chose. Each kind of line goes once."""

    def __init__(self, note: Callable[[str], None]) -> None:
        super().__init__()
        self._note = note
        self._said: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg not in self._said:
            self._said.add(record.msg)
            text = self.format(record)
            self._note(f"{text[:1].upper()}{text[1:]}.")


def main(job_id: str, number: str) -> int:
    lifeline.when_cut(lambda: lifeline.kill_group(os.getpid()))
    django.setup()
    from webapp.jobs.models import Job
    from webapp.logs import Private, cause
    from workers import attempt, crashes, lifecycle
    from workers.outages import OUTAGES, patiently

    if not (job := patiently(Job.objects.filter(pk=job_id, attempt=number).first)):
        return 0
    if job.queue in PATIENT_QUEUES and sys.platform != "win32":
        os.nice(10)
    (handler := ToJobLog(partial(lifecycle.note, job))).setFormatter(Private())
    logging.getLogger("ml").addHandler(handler)
    try:
        attempt.run(job)
    except Exception as error:  # Python itself would print its message, which may name a file
        log.exception("Job %s (%s) crashed", job.pk, job.kind)
        lifecycle.note(job, f"Crashed with {cause(error)}.")
        return crashes.OUTAGE if isinstance(error, OUTAGES) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
