"""Submits, cancels and resumes jobs, and reports on queues. A worker's steps are in `workers.lifecycle`."""

import logging
from collections import defaultdict
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Min, QuerySet
from django.db.models.functions import Now

from webapp.accounts.models import User
from webapp.celery import RUN_JOB, app
from webapp.core.errors import Conflict
from webapp.jobs.models import ACTIVE, QUEUES, Job, Kind, State, Worker

PICTURES_WITHHELD = "The case's redactions have changed. Ask again once its pictures have been drawn again."

log = logging.getLogger(__name__)


class QueueStats(NamedTuple):
    name: str
    running: int
    queued: int
    oldest: datetime | None  # when the oldest queued job was created
    workers: list[Worker]  # live workers only


def get_queue_stats(jobs: QuerySet[Job]) -> list[QueueStats]:
    """Return the statistics of every queue, counting only the given jobs."""
    active = jobs.filter(state__in=ACTIVE, assists=None).order_by()
    groups = list(active.values("kind", "state").annotate(count=Count("pk"), oldest=Min("created_at")))
    workers = [worker for worker in Worker.objects.all() if worker.is_alive]

    def queue(name: str) -> QueueStats:
        running, queued = (
            [group for group in groups if group["kind"] in Kind.of(name) and group["state"] == state]
            for state in (State.RUNNING, State.QUEUED)
        )
        return QueueStats(
            name,
            running=sum(group["count"] for group in running),
            queued=sum(group["count"] for group in queued),
            oldest=min((group["oldest"] for group in queued), default=None),
            workers=[worker for worker in workers if name in worker.queues],
        )

    return [queue(name) for name in QUEUES]


def set_state(jobs: QuerySet[Job], state: State, **fields: Any) -> int:
    """Move the matching jobs to `state` with one UPDATE, and return their number. Every change of state comes here."""
    return jobs.update(state=state, finished_at=None if state in ACTIVE else Now(), seconds_left=None, **fields)


def enqueue(job: Job) -> None:
    """Send the Celery task for a queued job. If the broker is down, a worker's sweep starts the job instead."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(RUN_JOB, [str(job.pk)], queue=job.queue, connection=connection, ignore_result=True)
    except Exception as error:  # each transport has its own error types
        log.warning("The broker did not answer (%s). A worker will find the job by itself.", type(error).__name__)


def submit(user: User, kind: Kind, params: dict[str, Any], **subject: Any) -> Job:
    """Create a job, and queue it when the transaction commits. `subject` may give its `case` or `dataset`."""
    job = Job.objects.create(team=user.team, created_by=user, kind=kind, params=params, **subject)
    transaction.on_commit(partial(enqueue, job))
    return job


def submit_after(job: Job, kind: Kind, params: dict[str, Any]) -> Job:
    """Queue a job on the same case for the same user, who may since have left the team."""
    following = Job.objects.create(team=job.team, created_by=job.created_by, case=job.case, kind=kind, params=params)
    transaction.on_commit(partial(enqueue, following))
    return following


def restart(job: Job) -> None:
    """Queue an unfinished job again because its inputs changed. A running attempt stops, and cannot publish."""
    fresh = {"cancel_requested": False, "crashes": 0, "error": None}
    set_state(Job.objects.filter(pk=job.pk).exclude(state=State.SUCCEEDED), State.QUEUED, progress=0, **fresh)
    job.refresh_from_db()
    job.add_log_line("Queued again, because the case's redactions changed.")
    transaction.on_commit(partial(enqueue, job))


def require_pictures(analysis: Job) -> None:
    """Raise Conflict while an analysis's images are waiting to be redrawn with new redactions."""
    if analysis.pictures_withheld:
        raise Conflict(PICTURES_WITHHELD)


@transaction.atomic
def cancel(job: Job) -> None:
    """Cancel a queued job at once, or ask a running job's worker to stop it."""
    row = Job.objects.filter(pk=job.pk)
    if asked := row.filter(state__in=ACTIVE).update(cancel_requested=True):
        job.add_log_line("Asked to stop.")
    set_state(row.filter(state=State.QUEUED), State.CANCELLED)
    job.refresh_from_db()
    if not asked and job.state != State.CANCELLED:
        raise Conflict(f"This job has already {job.state}.")


@transaction.atomic
def resume(job: Job) -> None:
    """Queue the job again, to continue from its last checkpoint. Its error message moves to its log."""
    stopped = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED])
    error = stopped.select_for_update().values_list("error", flat=True).first()
    if not set_state(stopped, State.QUEUED, cancel_requested=False, crashes=0, error=None):
        raise Conflict("Only a job that has failed or been cancelled can be resumed.")
    job.refresh_from_db()
    job.add_log_line("Resumed.", error=error)
    transaction.on_commit(partial(enqueue, job))


def running_by_worker() -> dict[str, list[Job]]:
    """Return the running jobs of every team, grouped by their worker's name."""
    jobs = defaultdict(list)
    for job in Job.objects.filter(state=State.RUNNING).select_related("team").defer("params"):
        jobs[job.worker].append(job)
    return jobs
