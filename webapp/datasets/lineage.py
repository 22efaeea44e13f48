"""Tracks what each job and synthetic dataset is made from, so that deleting an image also deletes its copies."""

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


@transaction.atomic
def submit_with_sources(
    user: User, kind: Kind, params: dict[str, Any], datasets: Iterable[Dataset], cases: Iterable[UUID] = (), **more: Any
) -> Job:
    """Queue a job, and record the cases that it reads: those in `datasets`, and `cases`."""
    job = submit(user, kind, params, **more)
    read = {*cases, *(pk for dataset in datasets for pk in dataset.case_ids())}
    Source.objects.bulk_create(Source(job=job, case_id=pk) for pk in read)
    return job


def source_case_ids(job: Job, listed: Iterable[str]) -> list[UUID]:
    """Return the ids of the cases that a job's model, generator or synthetic dataset is made from.

    Skips cases that were only kept for testing. `listed` holds the aliases in the output's card or metadata.
    """
    snapshots = snapshots_of(job)
    synthetic = Dataset.objects.filter(pk__in=[each["id"] for each in snapshots]).exclude(cases=None)
    used = {*listed, *map(alias_of, synthetic.values_list("cases", flat=True))}
    unused = {alias for each in snapshots for alias in each.get("test_cases", ())} - used
    return [pk for pk in job.sources.values_list("case", flat=True) if alias_of(pk) not in unused]


def snapshots_of(job: Job) -> list[dict[str, Any]]:
    """Return all the dataset snapshots in a job's parameters."""
    return [snapshot for key in ("datasets", "earlier", "renders") for snapshot in job.params.get(key, ())]


def source_dataset_revisions(job: Job) -> list[dict[str, Any]]:
    """Return the id and revision of each dataset that a job reads, and of those that these were made from."""
    snapshots = [*job.params.get("datasets", ()), *job.params.get("renders", ())]
    read = [{"id": snapshot["id"], "revision": snapshot["revision"]} for snapshot in snapshots]
    datasets = Dataset.objects.filter(pk__in=[snapshot["id"] for snapshot in read])
    return read + [snapshot for dataset in datasets for snapshot in dataset.made_from]


def remove_dataset_copies(dataset: Dataset) -> None:
    """Remove every team's copies of a dataset's images. Call it before deleting the dataset.

    Translations of deleted renders are kept, because the real frames that they show still exist.
    """
    is_synthetic = dataset.origin in (Dataset.Origin.RENDERED, Dataset.Origin.TRANSLATED)
    remove_copies(dataset.pk, range(sys.maxsize), Dataset.objects.none() if is_synthetic else Dataset.objects.all())
    if is_synthetic:
        for job in Job.objects.filter(case=None, result__icontains=str(dataset.pk)).select_for_update():
            _remove_images(job)  # the job that made the dataset has contact sheets of it


def remove_recording_copies(case: TeamOwned) -> None:
    """Remove the synthetic datasets made from a case's recording, and the images of the jobs that read it."""
    for job in Job.objects.filter(sources__case=case.pk).select_for_update(of=["self"]):
        if str(case.pk) in job.params.get("cases", ()):
            _remove_images(job)
    Dataset.objects.filter(cases=case.pk).delete()


def remove_copies(dataset: UUID, revisions: range, candidates: QuerySet[Dataset]) -> None:
    """Remove the images of jobs that read these revisions of a dataset, and the `candidates` made from them."""

    def includes(snapshots: list[dict[str, Any]]) -> bool:
        return any(each["id"] == str(dataset) and each["revision"] in revisions for each in snapshots)

    for job in Job.objects.filter(case=None, params__icontains=str(dataset)).select_for_update():
        if job.kind != Kind.DATASET_CHECK and includes(snapshots_of(job)):
            _remove_images(job)
    for synthetic in candidates.filter(made_from__icontains=str(dataset)):
        if includes(synthetic.made_from):
            synthetic.delete()


def _remove_images(job: Job) -> None:
    """Remove a finished job's images but keep its scores and curves. Delete an export or an unfinished job."""
    if not job.attempt:  # the job has no files yet, and will see the change when it starts
        return
    if job.state != State.SUCCEEDED or job.kind == Kind.DATASET_EXPORT:
        job.delete()
    elif images := [name for name in job.outputs if name == archive.FILE or name.endswith(".jpg")]:
        storage.remove_outputs(job, images)
        job.add_log_line("Its images were removed, because a frame in them was deleted or redacted.")


def remove_case_copies(case: TeamOwned) -> None:
    """Delete every team's jobs and synthetic datasets that show a case, before it is deleted. Weights are kept."""
    jobs = Job.objects.filter(sources__case=case.pk)
    # A job that has not started has no files, so it is kept to tell its user why it failed.
    set_state(jobs.filter(attempt=0, state=State.QUEUED), State.FAILED, error=CASE_DELETED)
    jobs.exclude(attempt=0).delete()
    Dataset.objects.filter(cases=case.pk).delete()
    for dataset in Dataset.objects.filter(team=case.team_id, test_cases__icontains=str(case.pk)):
        dataset.test_cases.remove(str(case.pk))
        dataset.save(update_fields=["test_cases"])
