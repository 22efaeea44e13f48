"""Creates, checks, changes, exports and deletes datasets."""

import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404

from ml.errors import BadInput
from webapp.accounts.models import User
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.datasets.lineage import snapshots_of, submit_with_sources
from webapp.datasets.models import NAME_LENGTH, Dataset
from webapp.datasets.snapshots import snapshot
from webapp.jobs.models import ACTIVE, Job, Kind
from webapp.jobs.services import submit


def create_dataset(
    user: User,
    archive: Path,
    file_name: str,
    *,
    name: str,
    options: dict[str, Any],
    origin: str = Dataset.Origin.UPLOADED,
    cases: Sequence[UUID] = (),
    made_from: Sequence[dict[str, Any]] = (),
) -> Dataset:
    """Store a zip as a new dataset, and queue its check."""
    if not zipfile.is_zipfile(archive):
        raise BadInput(f"{file_name}: not a zip file, or only part of one")
    name = name or PurePath(file_name).stem[:NAME_LENGTH]
    dataset = Dataset(team=user.team, created_by=user, name=name, file_name=file_name, origin=origin)
    dataset.made_from = list(made_from)
    with storage.store_with_row(dataset.folder):
        storage.move_in(archive, dataset.archive)
        with transaction.atomic():
            dataset.save()
            dataset.cases.set(cases)  # type: ignore[arg-type]  # django-stubs expects integer keys
            check(user, dataset, options)
    return dataset


@transaction.atomic
def check(user: User, dataset: Dataset, options: dict[str, Any]) -> None:
    """Set the dataset's options and queue a check. The dataset cannot be used until the check succeeds."""
    if dataset.is_corrected:
        raise Conflict("A set of corrected frames has no options, and each frame is checked as it is saved.")
    Dataset.objects.filter(pk=dataset.pk).update(options=options, revision=F("revision") + 1)
    dataset.jobs.filter(kind=Kind.DATASET_CHECK).delete()
    dataset.refresh_from_db()
    dataset.job = submit(user, Kind.DATASET_CHECK, {"datasets": [snapshot(dataset, user.team_id)]}, dataset=dataset)
    dataset.save(update_fields=["job"])


@transaction.atomic
def change(
    dataset: Dataset,
    name: str | None = None,
    test_cases: Sequence[UUID] | None = None,
    add_test_cases: Sequence[UUID] = (),
    remove_test_cases: Sequence[UUID] = (),
) -> None:
    """Rename the dataset, and set, add or remove its test cases."""
    changes: dict[str, Any] = {"name": name} if name else {}
    if test_cases is not None or add_test_cases or remove_test_cases:
        if not dataset.is_corrected:
            raise BadInput("test_cases: only for corrected frames. In a zip, put test frames in a folder named test")
        stored = get_object_or_404(Dataset.objects.select_for_update(no_key=True), pk=dataset.pk).test_cases
        wanted = set(stored) if test_cases is None else set(map(str, test_cases))
        changes["test_cases"] = sorted((wanted | set(map(str, add_test_cases))) - set(map(str, remove_test_cases)))
    Dataset.objects.filter(pk=dataset.pk).update(**changes)
    dataset.refresh_from_db()


def queue_export(user: User, dataset: Dataset, format: str) -> Job:
    require_ready(dataset)
    params = {"datasets": [snapshot(dataset, user.team_id)], "format": format}
    return submit_with_sources(user, Kind.DATASET_EXPORT, params, [dataset], dataset=dataset)


def require_ready(dataset: Dataset) -> None:
    if not dataset.is_ready:
        reason = "has no corrected frame yet" if dataset.is_corrected else "has not passed its check"
        raise Conflict(f"The dataset {dataset.name} {reason}.")


@transaction.atomic
def delete(dataset: Dataset) -> None:
    for job in Job.objects.filter(team=dataset.team, state__in=ACTIVE, dataset=None, case=None):
        if any(used["id"] == str(dataset.pk) for used in snapshots_of(job)):
            raise Conflict(f"The {job.kind} job {job.pk} uses this dataset. Wait for it, or cancel it.")
    dataset.delete()


def ready_datasets(user: User) -> list[Dataset]:
    return [each for each in Dataset.objects.usable(user).select_related("job", "team") if each.is_ready]


def create_corrected_dataset(user: User, name: str) -> Dataset:
    return Dataset.objects.create(team=user.team, created_by=user, name=name, origin=Dataset.Origin.CORRECTED)
