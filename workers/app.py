"""The Celery worker."""

import os
import warnings

from celery import signals
from celery.exceptions import SecurityWarning

from webapp.jobs.broker import WAKE, celery
from workers.runner import Runner


def work(runner: Runner) -> int:
    """Serves the runner's queues until told to stop. A job that is running then goes back to its queue."""

    @celery.task(name=WAKE, ignore_result=True)
    def wake(queue: str) -> None:
        """Returns at once, so no job is ever in Celery's hands: none can outlast a timeout, or be delivered twice."""
        runner.wake(queue)

    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Django's settings hold
    warnings.filterwarnings("ignore", "(?s).*--uid option", SecurityWarning)  # which this command does not have
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # they import all the site's views, and so all of ml
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}  # workers meet in the database
    worker = celery.Worker(hostname=runner.name, queues=runner.queues, pool_cls="solo", quiet=True, **alone)
    try:
        runner.start()
        worker.start()
    finally:
        runner.stop()
    return worker.exitcode or 0
