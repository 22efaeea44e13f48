"""Lists which stored files belong to which rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.apps import apps
from django.conf import settings
from django.db.models import Model

from webapp.cases.models import Part
from webapp.core import storage
from webapp.core.storage.folder import StoredFile
from webapp.corrections.models import Frame
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job, State
from webapp.registry.models import ModelVersion
from webapp.synthetic.models import Generator
from webapp.synthetic.services import mesh_path

TEMPORARY_FOLDERS = ("incoming", "uploads", storage.MARKERS)  # folders of temporary files


class RequiredFile(NamedTuple):
    """A file that a row cannot work without."""

    owner: str  # as in "case ID"
    size: int | None = None  # if the row records it


def list_required() -> dict[Path, RequiredFile]:
    """Return the files that rows require, by path. Add a new model's files here, unless they can be regenerated."""
    parts = Part.objects.select_related("case").iterator()
    files = {part.path: RequiredFile(_describe_row(part.case), part.size) for part in parts}
    for job in Job.objects.defer("result").iterator():
        files |= dict.fromkeys(_job_files(job), RequiredFile(_describe_row(job)))
    for dataset in Dataset.objects.exclude(origin=Dataset.Origin.CORRECTED).iterator():
        files[dataset.archive] = RequiredFile(_describe_row(dataset))
    for rows in (ModelVersion.objects, Generator.objects, Frame.objects):
        files |= {row.path: RequiredFile(_describe_row(row)) for row in rows.iterator()}
    return files


def list_owned_folders() -> set[Path]:
    """Return the folders whose whole content belongs to a row."""
    owners = [model for model in apps.get_models() if hasattr(model, "folder")]
    return {row.folder for model in owners for row in model._base_manager.iterator()}


def list_stored_files() -> Iterator[StoredFile]:
    """Yield all stored files except temporary ones."""
    return (
        file
        for file in storage.walk(settings.FILES_DIR)
        if get_key(file.path).partition("/")[0] not in TEMPORARY_FOLDERS
    )


def get_key(path: Path) -> str:
    """Return a stored file's path relative to the files folder, which is the same on every site."""
    return path.relative_to(settings.FILES_DIR).as_posix()


def _job_files(job: Job) -> list[Path]:
    if job.state == State.SUCCEEDED:
        return list(job.files.values())
    return [mesh_path(job, number) for number, _ in enumerate(job.params.get("meshes", ()))]


def _describe_row(row: Model) -> str:
    return f"{row._meta.verbose_name} {row.pk}"
