"""The Celery app and its beat schedule. An app adds periodic tasks in a `tasks` module of its own.

Every machine runs every periodic task, because each has local files to look after. So these tasks must be idempotent.
"""

import logging
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import Celery, Task, beat, signals
from django import db

from webapp.core.logs import describe_error

RUN_JOB = "trocar.run_job"  # defined in workers.tasks

log = logging.getLogger(__name__)


class TaskError(Exception):
    """Names a task's error without its message."""


class PrivateTask(Task):
    """Keeps error messages, which may name a patient's file, out of Celery's log and events."""

    throws = (TaskError,)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.run(*args, **kwargs)
        except Exception as error:
            is_outage = isinstance(error, db.OperationalError | db.InterfaceError | OSError)
            log.error("Task %s failed: %s", self.name, describe_error(error), exc_info=not is_outage)
            raise TaskError(describe_error(error)) from None


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks import every view, and so all of ml
app = Celery("trocar", task_cls=PrivateTask, include=["workers.tasks"])  # only workers and `celery beat` load it
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    broker_connection_max_retries=None,  # a worker waits out any outage
    task_publish_retry=False,  # a request does not, because the sweep also finds queued jobs
    task_acks_late=False,  # Redis would redeliver a long job after its visibility timeout
    task_default_queue="periodic",
    task_ignore_result=True,
    result_expires=None,  # there is no result backend to clean up
    beat_scheduler="celery.beat:Scheduler",  # needs no schedule file
    worker_pool="threads",  # a task only supervises its job's child process
    worker_concurrency=10,  # one thread for each queue, and as many for short tasks
    worker_prefetch_multiplier=1,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # only silences a warning, as no task acks late
)
app.autodiscover_tasks()


@signals.setup_logging.connect
def _keep_django_logging(loglevel: int, **kwargs: Any) -> None:
    """Stop Celery from replacing the formatter that keeps patient data out of the log."""
    logging.getLogger("celery").setLevel(loglevel)


def periodic_task(**interval: float) -> Callable[[Callable[..., None]], Task]:
    """Make a function a task and add it to the beat schedule, as in `@periodic_task(minutes=10)`."""

    def register(function: Callable[..., None]) -> Task:
        task, every = app.task(function, lazy=False), timedelta(**interval)
        app.add_periodic_task(every, task.s(), name=task.name, expires=every.total_seconds())
        return task

    return register


class LocalScheduler(beat.Scheduler):
    """Runs the beat schedule in this process, so that each machine does its own tasks, even with the broker down."""

    producer = None  # the base class would connect to the broker

    def setup_schedule(self) -> None:
        super().setup_schedule()
        for entry in self.schedule.values():  # start at once: a laptop's site may never run for a whole day
            entry.last_run_at -= entry.schedule.run_every

    def apply_async(self, entry: beat.ScheduleEntry, **options: Any) -> None:
        self.app.tasks[entry.task].apply()
        db.connection.close()
