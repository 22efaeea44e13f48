"""This process's Celery worker: its start, its shutdown, and the tasks that it gives itself.

`trocar worker`, `trocar serve` and `celery -A webapp worker` all start the same worker.
"""

import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import Task, beat, bootsteps, signals, uuid
from celery.concurrency.thread import TaskPool
from celery.exceptions import ImproperlyConfigured, SecurityWarning
from celery.utils.functional import noop
from celery.worker import WorkController, state
from django import db
from kombu import Message, Queue
from kombu.serialization import dumps

from webapp.celery import LocalScheduler, app
from webapp.jobs.models import QUEUES, Job, State
from webapp.ops.releases import refuse_newer
from workers import lifecycle, presence
from workers.outages import retry_database

worker: WorkController  # set when the worker starts
stopping = threading.Event()
queue_locks = {queue: threading.Lock() for queue in QUEUES}  # each is held while a job of its queue runs here


def start(name: str, queues: Sequence[str], pulse: Path | None = None) -> int:
    """Run a worker until it is stopped, and return its exit status."""
    warnings.filterwarnings("ignore", "(?s).*--uid option", SecurityWarning)  # `trocar` has no such option
    options = {"quiet": True, "without_gossip": True, "without_mingle": True}
    (instance := app.Worker(hostname=name, queues=queues, pulse=pulse, **options)).start()
    return instance.exitcode or 0


def stop(name: str) -> None:
    """Put this worker's running jobs back in their queues, and return once they are there."""
    stopping.set()
    for lock in queue_locks.values():
        with lock:
            pass
    with suppress(db.Error):
        presence.remove(name)


def job_queues() -> list[str]:
    """Return the job queues that this worker consumes from."""
    return [queue for queue in QUEUES if queue in app.amqp.queues.consume_from]


def submit(task: Task, *args: str) -> None:
    """Give a task to this worker's own pool, exactly as if its message had come from the broker.

    The broker may be down, and it could deliver the message to a busy worker instead of this one.
    """
    headers, properties, body, _ = app.amqp.create_task_message(uuid(), task.name, args)
    content_type, encoding, data = dumps(body, "json")
    message = Message(data, None, content_type, encoding, properties=properties, headers=headers)
    if not stopping.is_set():
        task.start_strategy(app, worker.consumer)(message, None, noop, noop, ())


class PoolScheduler(LocalScheduler):
    """Runs the beat schedule in the worker's pool. Skips a task whose last run has not ended."""

    def apply_async(self, entry: beat.ScheduleEntry, **options: Any) -> None:
        if all(request.name != entry.task for request in list(state.requests.values())):
            submit(app.tasks[entry.task])


class JobStep(bootsteps.StartStopStep):
    """The boot step that recovers this worker's orphaned jobs, runs its beat schedule, and stops its jobs."""

    requires = ("celery.worker.components:Pool",)

    def create(self, parent: WorkController) -> Any:
        global worker
        worker = parent
        if parent.pool_cls is not TaskPool or parent.concurrency <= len(job_queues()):
            raise ImproperlyConfigured("Trocar needs --pool threads, with more threads than the worker has queues.")
        app.amqp.queues.select_add(app.amqp.queues[app.conf.task_default_queue])  # where `celery beat` sends its tasks
        return beat.EmbeddedService(app, thread=True, scheduler_cls=PoolScheduler)

    def start(self, parent: WorkController) -> None:
        retry_database(refuse_newer)
        retry_database(lambda: _recover_orphaned_jobs(parent.hostname))
        db.connection.close()
        parent.consumer.update_strategies()  # otherwise no task can run until the broker has answered
        super().start(parent)

    def close(self, parent: WorkController) -> None:
        stop(parent.hostname)

    def stop(self, parent: WorkController) -> None:
        self.obj.service.stop()


def _recover_orphaned_jobs(name: str) -> None:
    """Requeue the jobs of a dead worker that had this name, without waiting for their heartbeats to expire."""
    presence.remove(name)
    for job in Job.objects.filter(worker=name, state=State.RUNNING):
        lifecycle.release(job, "Its worker died.", crashed=True)


@signals.worker_shutting_down.connect
def _stop_jobs(**kwargs: Any) -> None:
    """Start stopping at the signal, so that a child process that got the same signal does not count as a crash."""
    stopping.set()


app.conf.task_queues = [Queue(name, routing_key=name) for name in (*QUEUES, app.conf.task_default_queue)]
app.steps["worker"].add(JobStep)
