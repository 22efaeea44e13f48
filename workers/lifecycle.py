"""Every step that a worker takes a job through. Each is one conditional UPDATE, so any of them may race.

Times are the database's, as the clocks of a cluster's machines may differ.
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
from workers.crashes import KEPT_CRASHING, MOST_CRASHES

LONGEST_PUBLISHING = "30min"


def waiting(queue: str) -> QuerySet[Job]:
    wanted = Q(assists=None) | Q(assists__state=State.RUNNING)
    return Job.objects.filter(wanted, state=State.QUEUED, kind__in=Kind.of(queue))


def next_job(queue: str) -> Job | None:
    """The oldest job of the team that this queue served longest ago. Assistance comes after every job of its own."""
    own = waiting(queue).filter(assists=None).order_by("created_at")
    teams = set(own.order_by().values_list("team", flat=True).distinct())
    if len(teams) > 1:
        served = Job.objects.filter(team__in=teams, kind__in=Kind.of(queue), assists=None).exclude(heartbeat_at=None)
        turns = served.values("team").annotate(last=Max("heartbeat_at")).order_by("last")
        in_order = [turn["team"] for turn in turns]
        own = own.filter(team__in=teams - set(in_order) or in_order[:1])
    return own.first() or waiting(queue).order_by("assists__created_at", "created_at").first()


def claim(queue: str, worker: str) -> Job | None:
    while job := next_job(queue):
        unclaimed = Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt)
        job.attempt, job.worker = job.attempt + 1, worker
        times = {"started_at": Coalesce("started_at", Now()), "heartbeat_at": Now()}
        if unclaimed.update(state=State.RUNNING, attempt=job.attempt, worker=worker, **times):
            note(job, "Began." if job.attempt == 1 else "Began again, from its last checkpoint.")
            return job
    return None


def owned(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as this attempt is the one that counts."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


def beat(job: Job) -> bool:
    """Says that the attempt lives, and learns whether it is still wanted."""
    return bool(owned(job).filter(cancel_requested=False).update(heartbeat_at=Now()))


@transaction.atomic
def publish(job: Job, outputs: list[str], result: Callable[[], dict[str, Any] | None]) -> None:
    """Makes this attempt's files the job's. `result` is called only if they are, and in the same transaction."""
    if db.connection.vendor == "postgresql":  # which would keep the locks of a machine that lost power for hours
        with db.connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{LONGEST_PUBLISHING}'")
    if _end(owned(job).filter(cancel_requested=False), State.SUCCEEDED, progress=1, outputs=outputs):
        Job.objects.filter(pk=job.pk).update(result=result())
        job.note("Succeeded.", job.worker)


def fail(job: Job, message: str) -> None:
    if _end(owned(job), State.FAILED, error=message):
        note(job, "Failed.")  # not the message, which may name a file


def release(job: Job, why: str, *, crashed: bool, last_words: str = KEPT_CRASHING) -> None:
    """Ends an attempt that has not ended itself: its job is cancelled, queued again, or given up."""
    if _end(owned(job).filter(cancel_requested=True), State.CANCELLED):
        note(job, "Cancelled.")
    elif crashed and _end(owned(job).filter(crashes__gte=MOST_CRASHES - 1), State.FAILED, error=last_words):
        note(job, f"{why} Given up.")
    elif owned(job).update(state=State.QUEUED, crashes=F("crashes") + int(crashed), seconds_left=None):
        note(job, f"{why} Queued again.")


@transaction.atomic
def silent() -> list[Job]:
    """Not one that is being published: to wait for its lock would hold up all the others."""
    running = Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=Now() - settings.SILENCE)
    return list(running.select_for_update(skip_locked=True))


def dismiss_assistants() -> None:
    """Deletes those that have ended, and those whose job has."""
    assistants = Job.objects.exclude(assists=None)
    (assistants.exclude(state__in=ACTIVE) | assistants.exclude(assists__state__in=ACTIVE)).delete()


def note(job: Job, text: str) -> None:
    with suppress(db.Error):  # the job has been deleted, or the database is away
        job.note(text, job.worker)


def _end(rows: QuerySet[Job], state: State, **fields: Any) -> int:
    return rows.update(state=state, finished_at=Now(), seconds_left=None, **fields)
