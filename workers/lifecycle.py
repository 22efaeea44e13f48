"""Every step that a worker takes a job through. Each is one conditional UPDATE, so any of them may race."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from webapp import storage
from webapp.accounts.models import Team
from webapp.jobs.models import ACTIVE, Job, Kind, State
from workers.crashes import KEPT_CRASHING, MOST_CRASHES

SILENCE = timedelta(seconds=60)


def waiting(queue: str) -> QuerySet[Job]:
    """Teams take turns, each with its oldest job. Assistance comes after every job of its own."""
    wanted = Q(assists=None) | Q(assists__state=State.RUNNING)
    return Job.objects.filter(wanted, state=State.QUEUED, kind__in=Kind.of(queue)).order_by(
        F("assists__created_at").asc(nulls_first=True), F("team__last_turn").asc(nulls_first=True), "created_at"
    )


def claim(queue: str, worker: str) -> Job | None:
    while job := waiting(queue).first():
        now = timezone.now()
        unclaimed = Job.objects.filter(pk=job.pk, state=State.QUEUED, attempt=job.attempt)
        job.attempt += 1
        if unclaimed.update(
            state=State.RUNNING, attempt=job.attempt, worker=worker, started_at=job.started_at or now, heartbeat_at=now
        ):
            Team.objects.filter(pk=job.team_id).update(last_turn=now)
            return job
    return None


def owned(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as this attempt is the one that counts."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


def beat(job: Job) -> bool:
    """Says that the attempt lives, and learns whether it is still wanted."""
    return bool(owned(job).filter(cancel_requested=False).update(heartbeat_at=timezone.now()))


def publish(job: Job, result: Callable[[], dict[str, Any] | None]) -> None:
    """Makes this attempt's files the job's. `result` is called only if they are, and in the same transaction."""
    files = sorted(path for path in job.out_folder.rglob("*") if path.is_file())
    for path in files:
        storage.flush(path)
    outputs = [path.relative_to(job.out_folder).as_posix() for path in files]
    with transaction.atomic():
        if _end(owned(job).filter(cancel_requested=False), State.SUCCEEDED, progress=1, outputs=outputs):
            Job.objects.filter(pk=job.pk).update(result=result())


def fail(job: Job, message: str) -> None:
    _end(owned(job), State.FAILED, error=message)


@transaction.atomic
def release(rows: QuerySet[Job], *, crashed: bool, last_words: str = KEPT_CRASHING) -> None:
    """Ends attempts that have not ended themselves: their jobs are cancelled, queued again, or given up."""
    rows = rows.filter(state=State.RUNNING)
    _end(rows.filter(cancel_requested=True), State.CANCELLED)
    if crashed:
        _end(rows.filter(crashes__gte=MOST_CRASHES - 1), State.FAILED, error=last_words)
    rows.update(state=State.QUEUED, crashes=F("crashes") + int(crashed), seconds_left=None)


def silent() -> QuerySet[Job]:
    return Job.objects.filter(state=State.RUNNING, heartbeat_at__lt=timezone.now() - SILENCE)


def dismiss_assistants() -> None:
    """Deletes those that have ended, and those whose job has."""
    assistants = Job.objects.exclude(assists=None)
    (assistants.exclude(state__in=ACTIVE) | assistants.exclude(assists__state__in=ACTIVE)).delete()


def tidy(job: Job) -> None:
    """Once an attempt's process is gone, removes all that was not published and that no later attempt needs."""
    if job.assists_id:
        tidy(Job(pk=job.assists_id))  # whose folder it wrote to, perhaps after that job had ended
    latest = Job.objects.filter(pk=job.pk).first()
    if latest is None:
        storage.remove(job.folder)
    elif latest.state == State.SUCCEEDED:
        for folder in set(job.folder.glob("*")) - {latest.out_folder}:
            storage.remove(folder)
    else:
        for attempt in range(1, job.attempt + 1):
            storage.remove(job.folder / f"attempt-{attempt}")


def _end(rows: QuerySet[Job], state: State, **fields: Any) -> int:
    return rows.update(state=state, finished_at=timezone.now(), seconds_left=None, **fields)
