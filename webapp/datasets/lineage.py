"""Tracks what each job and synthetic set is made from, so that no copy of a picture outlives its deletion."""

import sys
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from ml.previews import archive
from webapp.accounts.models import TeamOwned, User
from webapp.core import storage
from webapp.datasets.aliases import alias_of
from webapp.datasets.models import Dataset, Source
from webapp.jobs.models import Job, Kind, State
from webapp.jobs.services import set_state, submit

CASE_DELETED = "A case of this job has been deleted."
DATASET_PARAMS = ("datasets", "earlier", "renders")  # the keys of `Job.params` that list snapshots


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


def cases_used(job: Job, listed: Iterable[str]) -> list[UUID]:
    """Return the ids of the cases that a job's model, generator or synthetic set is made from.

    Leaves out a case that was only kept for testing. `listed` has the aliases on the card or note of what was made.
    """
    snapshots = [each for key in ("datasets", "earlier", "renders") for each in job.params.get(key, ())]
    synthetic = Dataset.objects.filter(pk__in=[each["id"] for each in snapshots]).exclude(cases=None)
    used = {*listed, *map(alias_of, synthetic.values_list("cases", flat=True))}
    unused = {alias for each in snapshots for alias in each.get("test_cases", ())} - used
    return [pk for pk in job.sources.values_list("case", flat=True) if alias_of(pk) not in unused]


def snapshots_of(job: Job) -> list[dict[str, Any]]:
    return [snapshot for key in DATASET_PARAMS for snapshot in job.params.get(key, ())]


def made_from(job: Job) -> list[dict[str, Any]]:
    """Returns the id and revision of the datasets whose frames a job's synthetic sets show, directly or not."""
    snapshots = [*job.params.get("datasets", ()), *job.params.get("renders", ())]
    read = [{"id": snapshot["id"], "revision": snapshot["revision"]} for snapshot in snapshots]
    datasets = Dataset.objects.filter(pk__in=[snapshot["id"] for snapshot in read])
    return read + [snapshot for dataset in datasets for snapshot in dataset.made_from]


def forget_dataset(dataset: Dataset) -> None:
    """Removes the copies of a dataset's pictures, in every team. Called before it is deleted.

    Translations of deleted renders stay: the real frames that they show have not been deleted.
    """
    is_synthetic = dataset.origin in (Dataset.Origin.RENDERED, Dataset.Origin.TRANSLATED)
    remove_copies(dataset.pk, range(sys.maxsize), Dataset.objects.none() if is_synthetic else Dataset.objects.all())
    if is_synthetic:
        for job in Job.objects.filter(case=None, result__icontains=str(dataset.pk)).select_for_update():
            _remove_pictures(job)  # the job that made it has contact sheets of it


def forget_footage(case: TeamOwned) -> None:
    """Removes the synthetic sets made from a case's recording, and the pictures of the jobs that read it."""
    jobs = Job.objects.filter(sources__case=case.pk)
    for job in jobs.select_for_update(of=["self"]):
        if str(case.pk) in job.params.get("cases", ()):
            _remove_pictures(job)
    Dataset.objects.filter(cases=case.pk).delete()


def remove_copies(dataset: UUID, revisions: range, sets: QuerySet[Dataset]) -> None:
    """Removes the pictures of jobs that read these revisions of a dataset, and those `sets` made from them."""

    def includes(snapshots: list[dict[str, Any]]) -> bool:
        return any(each["id"] == str(dataset) and each["revision"] in revisions for each in snapshots)

    for job in Job.objects.filter(case=None, params__icontains=str(dataset)).select_for_update():
        if job.kind != Kind.DATASET_CHECK and includes(snapshots_of(job)):
            _remove_pictures(job)
    for synthetic in sets.filter(made_from__icontains=str(dataset)):
        if includes(synthetic.made_from):
            synthetic.delete()


def _remove_pictures(job: Job) -> None:
    """A finished comparison or run keeps its scores and curves. An export or an unfinished job is deleted."""
    if not job.attempt:  # it has no files, and finds the change when it starts
        return
    if job.state != State.SUCCEEDED or job.kind == Kind.DATASET_EXPORT:
        job.delete()
    elif pictures := [name for name in job.outputs if name == archive.FILE or name.endswith(".jpg")]:
        storage.remove_outputs(job, pictures)
        job.add_log_line("Its pictures were removed, because a frame in them was deleted or redacted.")


def forget_case(case: TeamOwned) -> None:
    """Called before any case is deleted. It reaches into every team that a set was shared with. Weights stay."""
    jobs = Job.objects.filter(sources__case=case.pk)
    # One that has not begun has no files, so it can stay to say what became of it.
    set_state(jobs.filter(attempt=0, state=State.QUEUED), State.FAILED, error=CASE_DELETED)
    jobs.exclude(attempt=0).delete()
    Dataset.objects.filter(cases=case.pk).delete()
    for dataset in Dataset.objects.filter(team=case.team_id, test_cases__icontains=str(case.pk)):
        dataset.test_cases.remove(str(case.pk))
        dataset.save(update_fields=["test_cases"])
