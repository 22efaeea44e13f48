"""Taking in a dataset, checking it, and deleting it."""

import zipfile
from pathlib import Path, PurePath
from typing import Any

from django.db import transaction

from ml.errors import BadInput
from webapp import storage
from webapp.accounts.models import User
from webapp.datasets.models import NAME_LENGTH, Dataset
from webapp.errors import Conflict
from webapp.jobs.models import ACTIVE, Job, Kind
from webapp.jobs.services import submit


def create_dataset(user: User, archive: Path, file_name: str, *, name: str, options: dict[str, Any]) -> Dataset:
    if not zipfile.is_zipfile(archive):
        raise BadInput(f"{file_name}: not a zip file, or only part of one")
    name = name or PurePath(file_name).stem[:NAME_LENGTH]
    dataset = Dataset(team=user.team, created_by=user, name=name, file_name=file_name)
    with storage.new_folder(dataset.folder):
        storage.keep(archive, dataset.archive)
        with transaction.atomic():
            dataset.save()
            check(user, dataset, options)
    return dataset


@transaction.atomic
def check(user: User, dataset: Dataset, options: dict[str, Any]) -> None:
    """Gives the set new options. It cannot be used until it has passed its check with them."""
    dataset.options = options
    dataset.job = submit(user, Kind.DATASET_CHECK, {"datasets": [dataset.reference]}, dataset=dataset)
    dataset.save()


def export(user: User, dataset: Dataset, format: str) -> Job:
    require_ready(dataset)
    return submit(user, Kind.DATASET_EXPORT, {"datasets": [dataset.reference], "format": format}, dataset=dataset)


def require_ready(dataset: Dataset) -> None:
    if not dataset.is_ready:
        raise Conflict(f"The dataset {dataset.name} has not passed its check.")


@transaction.atomic
def delete(dataset: Dataset) -> None:
    for job in Job.objects.filter(team=dataset.team, state__in=ACTIVE, dataset=None):
        if any(
            used["id"] == str(dataset.pk)
            for key in ("datasets", "earlier", "renders")
            for used in job.params.get(key, ())
        ):
            raise Conflict(f"The {job.kind} job {job.pk} uses this dataset. Wait for it, or cancel it.")
    dataset.delete()
