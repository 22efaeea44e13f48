"""The Celery worker. Run as a module, it is the one that `trocar serve` starts and stops."""

import signal
import socket
import threading
from collections.abc import Sequence

import django
from celery import signals

from workers import lifeline


def work(name: str, queues: Sequence[str] = ()) -> int:
    """Serves the queues, or all of them, until told to stop. A job that is running then goes back to its queue."""
    from webapp.jobs.broker import WAKE, celery
    from webapp.jobs.models import QUEUES, Job
    from workers import lifecycle
    from workers.runner import Runner

    queues = list(queues or QUEUES)
    runner = Runner(name, queues)
    lifecycle.release(Job.objects.filter(worker=name), crashed=True)  # it died holding these: no need to wait

    @celery.task(name=WAKE, ignore_result=True)
    def wake(queue: str) -> None:
        runner.drain(queue)

    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Django's settings hold
    threading.Thread(target=runner.keep_sweeping, daemon=True).start()
    # Threads only watch child processes. The spare one takes the messages for queues that are busy.
    worker = celery.Worker(hostname=name, queues=queues, pool_cls="threads", concurrency=len(queues) + 1, quiet=True)
    worker.start()
    return worker.exitcode or 0


if __name__ == "__main__":
    lifeline.when_cut(lambda: signal.raise_signal(signal.SIGTERM))
    django.setup()
    work(f"serve@{socket.gethostname()}")
