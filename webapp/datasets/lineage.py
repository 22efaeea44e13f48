"""Remembers which cases each job and synthetic set is made from, and deletes them with the case."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.corrections.services import remove_frames
from webapp.datasets.models import Dataset, Source
from webapp.jobs.models import Job, Kind, State
from webapp.jobs.services import submit
from webapp.registry.models import ModelVersion
from webapp.synthetic.models import Generator

CASE_DELETED = "A case of this job has been deleted."


@transaction.atomic
def submit_on(
    user: User,
    kind: Kind,
    params: dict[str, Any],
    datasets: Iterable[Dataset],
    cases: Iterable[UUID] = (),
    **subject: Any,
) -> Job:
    """Queues a job that reads those datasets, and those cases besides."""
    job = submit(user, kind, params, **subject)
    read = {*cases, *(pk for dataset in datasets for pk in dataset.case_ids())}
    Source.objects.bulk_create(Source(job=job, case_id=pk) for pk in read)
    return job


def cases_of(job: Job) -> list[Case]:
    return [source.case for source in job.sources.select_related("case")]


def forget_case(case: Case) -> None:
    """Called before any case is deleted. It reaches into every team that a set was shared with. Weights stay."""
    jobs = Job.objects.filter(sources__case=case)
    # One that has not begun has no files, so it can stay to say what became of it.
    jobs.filter(attempt=0, state=State.QUEUED).update(
        state=State.FAILED, error=CASE_DELETED, finished_at=timezone.now()
    )
    jobs.exclude(attempt=0).delete()
    Dataset.objects.filter(cases=case).delete()
    remove_frames(case.frames.all())
    for dataset in Dataset.objects.filter(team=case.team_id, test_cases__icontains=str(case.pk)):
        dataset.test_cases.remove(str(case.pk))
        dataset.save(update_fields=["test_cases"])
    for trained in (ModelVersion, Generator):
        trained.objects.filter(cases=case).update(deleted_cases=F("deleted_cases") + 1)
