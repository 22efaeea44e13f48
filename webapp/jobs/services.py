"""What a user can do to a job. What a worker does is in `workers.lifecycle`."""

from collections import defaultdict
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from webapp.accounts.models import User
from webapp.errors import Conflict
from webapp.jobs.broker import wake
from webapp.jobs.models import ACTIVE, Job, Kind, State

PICTURES_WITHHELD = "The case's redactions have changed. Ask again once its pictures have been drawn again."


def submit(user: User, kind: Kind, params: dict[str, Any], **subject: Any) -> Job:
    job = Job.objects.create(team=user.team, created_by=user, kind=kind, params=params, **subject)
    transaction.on_commit(partial(wake, job.queue))
    return job


def submit_after(job: Job, kind: Kind, params: dict[str, Any]) -> Job:
    """Queue a job on the same case for the same user, who may since have left the team."""
    following = Job.objects.create(team=job.team, created_by=job.created_by, case=job.case, kind=kind, params=params)
    transaction.on_commit(partial(wake, following.queue))
    return following


def restart(job: Job) -> None:
    """Queue an unfinished job again because its inputs changed. A running attempt stops, and cannot publish."""
    fresh = {"cancel_requested": False, "crashes": 0, "error": None, "finished_at": None, "seconds_left": None}
    Job.objects.filter(pk=job.pk).exclude(state=State.SUCCEEDED).update(state=State.QUEUED, progress=0, **fresh)
    job.refresh_from_db()
    job.note("Queued again, because the case's redactions changed.")
    transaction.on_commit(partial(wake, job.queue))


def require_pictures(analysis: Job) -> None:
    if analysis.pictures_withheld:
        raise Conflict(PICTURES_WITHHELD)


@transaction.atomic
def cancel(job: Job) -> None:
    """A queued job ends at once; a running one when its worker sees the flag."""
    row = Job.objects.filter(pk=job.pk)
    if asked := row.filter(state__in=ACTIVE).update(cancel_requested=True):
        job.note("Asked to stop.")
    row.filter(state=State.QUEUED).update(state=State.CANCELLED, finished_at=timezone.now())
    job.refresh_from_db()
    if not asked and job.state != State.CANCELLED:
        raise Conflict(f"This job has already {job.state}.")


@transaction.atomic
def resume(job: Job) -> None:
    """Queue the job again, to continue from its last checkpoint. Its error message moves to its log."""
    stopped = Job.objects.filter(pk=job.pk, state__in=[State.FAILED, State.CANCELLED])
    error = stopped.select_for_update().values_list("error", flat=True).first()
    if not stopped.update(state=State.QUEUED, cancel_requested=False, crashes=0, error=None, finished_at=None):
        raise Conflict("Only a job that has failed or been cancelled can be resumed.")
    job.refresh_from_db()
    job.note("Resumed.", error=error)
    transaction.on_commit(partial(wake, job.queue))


def running() -> dict[str, list[Job]]:
    """Every team's, by the name of their worker."""
    jobs = defaultdict(list)
    for job in Job.objects.filter(state=State.RUNNING).select_related("team").defer("params"):
        jobs[job.worker].append(job)
    return jobs
