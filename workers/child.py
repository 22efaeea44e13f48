"""The entry point of an attempt's process, which keeps crashes, memory leaks and torch out of the worker."""

import logging
import os
import sys
from collections.abc import Callable
from functools import partial

import django

from workers import processes

LOW_PRIORITY_QUEUES = ("datasets", "training")

log = logging.getLogger("workers.child")


class JobLogHandler(logging.Handler):
    """Copies log records, such as the chosen device, to the job's log. Each message template is copied once."""

    def __init__(self, write: Callable[[str], None]) -> None:
        super().__init__()
        self._write = write
        self._templates: set[object] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg not in self._templates:
            self._templates.add(record.msg)
            text = self.format(record)
            self._write(f"{text[:1].upper()}{text[1:]}.")


def main(job_id: str, number: str) -> int:
    """Run attempt `number` of a job, and return the exit status."""
    processes.on_parent_exit(lambda: processes.kill_group(os.getpid()))
    django.setup()
    from webapp.core.logs import PrivateFormatter, describe_error
    from webapp.jobs.models import Job
    from workers import attempt, crashes, lifecycle
    from workers.outages import OUTAGE_ERRORS, retry_database

    if not (job := retry_database(Job.objects.filter(pk=job_id, attempt=number).first)):
        return 0
    if job.queue in LOW_PRIORITY_QUEUES and sys.platform != "win32":
        os.nice(10)
    (handler := JobLogHandler(partial(lifecycle.add_log_line, job))).setFormatter(PrivateFormatter())
    logging.getLogger("ml").addHandler(handler)
    try:
        attempt.run(job)
    except Exception as error:  # Python itself would print its message, which may name a file
        log.exception("Job %s (%s) crashed", job.pk, job.kind)
        lifecycle.add_log_line(job, f"Crashed with {describe_error(error)}.")
        return crashes.EXIT_OUTAGE if isinstance(error, OUTAGE_ERRORS) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
