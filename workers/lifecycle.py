"""The steps that a worker takes a job through. Each is one conditional UPDATE, so any of them may race.

Times come from the database, because the clocks of a cluster's machines may differ.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django import db
from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Coalesce, Now

from webapp.jobs.models import ACTIVE, Job, Kind, State
from webapp.jobs.services import set_state
from workers.crashes import KEPT_CRASHING, MAX_CRASHES

PUBLISH_TIMEOUT = "30min"


def next_job(queue: str) -> Job | None:
    """Return the oldest queued job of the team that this queue served longest ago. Assistance jobs come last."""
    needed = Q(assists=None) | Q(assists__state=State.RUNNING)
    queued = Job.objects.filter(needed, state=State.QUEUED, kind__in=Kind.of(queue))
    regular = queued.filter(assists=None).order_by("created_at")
    teams = set(regular.order_by().values_list("team", flat=True).distinct())
    if len(teams) > 1:
        served = Job.objects.filter(team__in=teams, kind__in=Kind.of(queue), assists=None).exclude(heartbeat_at=None)
        turns = served.values("team").annotate(last=Max("heartbeat_at")).order_by("last")
        in_order = [turn["team"] for turn in turns]
        regular = regular.filter(team__in=teams - set(in_order) or in_order[:1])
    return regular.first() or queued.order_by("assists__created_at", "created_at").first()


def claim(queue: str, worker: str, only: Job | None = None) -> Job | None:
    """Start a new attempt at the queue's next job, and return that job. With `only`, claim no other job."""
    while (job := next_job(queue)) and only in (None, job):
        unclaimed = Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt)
        job.attempt, job.worker = job.attempt + 1, worker
        times = {"started_at": Coalesce("started_at", Now()), "heartbeat_at": Now()}
        if set_state(unclaimed, State.RUNNING, attempt=job.attempt, worker=worker, **times):
            add_log_line(job, "Began." if job.attempt == 1 else "Began again, from its last checkpoint.")
            return job
    return None


def current_attempt(job: Job) -> QuerySet[Job]:
    """Return a queryset that matches the job's row only while this attempt is the running one."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


def send_heartbeat(job: Job) -> bool:
    """Record that the attempt is alive. Return False if it was cancelled, deleted or superseded."""
    return bool(current_attempt(job).filter(cancel_requested=False).update(heartbeat_at=Now()))


@transaction.atomic
def publish(job: Job, outputs: list[str], result: Callable[[], dict[str, Any] | None]) -> None:
    """Mark the job as succeeded, if this attempt is current. Only then is `result` called, in the same transaction."""
    if db.connection.vendor == "postgresql":  # it would keep the locks of a machine that lost power for hours
        with db.connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{PUBLISH_TIMEOUT}'")
    if set_state(current_attempt(job).filter(cancel_requested=False), State.SUCCEEDED, progress=1, outputs=outputs):
        Job.objects.filter(pk=job.pk).update(result=result())
        job.add_log_line("Succeeded.", job.worker)


def fail(job: Job, message: str) -> None:
    """Mark the job as failed, if this attempt is current."""
    if set_state(current_attempt(job), State.FAILED, error=message):
        add_log_line(job, "Failed.")  # without the message, which may name a file


def release(job: Job, reason: str, *, crashed: bool, error: str = KEPT_CRASHING) -> None:
    """End an interrupted attempt: cancel its job, requeue it, or fail it with `error` after too many crashes."""
    row = current_attempt(job)
    if set_state(row.filter(cancel_requested=True), State.CANCELLED):
        add_log_line(job, "Cancelled.")
    elif crashed and set_state(row.filter(crashes__gte=MAX_CRASHES - 1), State.FAILED, error=error):
        add_log_line(job, f"{reason} Given up.")
    elif set_state(row, State.QUEUED, crashes=F("crashes") + int(crashed)):
        add_log_line(job, f"{reason} Queued again.")


@transaction.atomic
def expired_jobs() -> list[Job]:
    """Return running jobs whose heartbeat has expired. Skips locked rows, so that publishing cannot block the sweep."""
    running = Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=Now() - settings.SILENCE)
    return list(running.select_for_update(skip_locked=True))


def delete_finished_assistants() -> None:
    """Delete the assistance jobs that have ended, or whose analysis has ended."""
    assistants = Job.objects.exclude(assists=None)
    (assistants.exclude(state__in=ACTIVE) | assistants.exclude(assists__state__in=ACTIVE)).delete()


def add_log_line(job: Job, text: str) -> None:
    """Add a line to the job's log, unless the job was deleted or the database is down."""
    with suppress(db.Error):
        job.add_log_line(text, job.worker)
