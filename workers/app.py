"""The Celery worker."""

import os
import threading
import warnings

from celery import signals
from celery.exceptions import SecurityWarning

from webapp.jobs.broker import WAKE, celery
from webapp.jobs.models import Job
from workers import lifecycle
from workers.runner import Runner


def work(runner: Runner) -> int:
    """Serves the runner's queues until told to stop. A job that is running then goes back to its queue."""
    lifecycle.release(Job.objects.filter(worker=runner.name), crashed=True)  # it died with these: no need to wait

    @celery.task(name=WAKE, ignore_result=True)
    def wake(queue: str) -> None:
        runner.drain(queue)

    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Django's settings hold
    warnings.filterwarnings("ignore", "(?s).*--uid option", SecurityWarning)  # which this command does not have
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # they import all the site's views, and so all of ml
    threading.Thread(target=runner.keep_sweeping, daemon=True).start()
    # Threads only watch child processes. The spare one takes the messages for queues that are busy.
    threads = len(runner.queues) + 1
    worker = celery.Worker(
        hostname=runner.name, queues=runner.queues, pool_cls="threads", concurrency=threads, quiet=True
    )
    worker.start()
    return worker.exitcode or 0
