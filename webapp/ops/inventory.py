"""Which stored files belong to which rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.apps import apps
from django.conf import settings
from django.db.models import Model

from webapp.cases.models import Part
from webapp.core import storage
from webapp.core.storage.base import Stored
from webapp.corrections.models import Frame
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job, State
from webapp.registry.models import ModelVersion
from webapp.synthetic.models import Generator
from webapp.synthetic.services import mesh_path

PASSING = ("incoming", "uploads", storage.NOTES)  # folders of what is on its way in or out


class Need(NamedTuple):
    """A file without which a row is broken."""

    owner: str  # as in "case ID"
    size: int | None = None  # where the row knows it


def needs() -> dict[Path, Need]:
    """A new model that stores files adds them here. All else in a row's folder can be made again."""
    parts = Part.objects.select_related("case").iterator()
    files = {part.path: Need(_called(part.case), part.size) for part in parts}
    for job in Job.objects.defer("result").iterator():
        files |= dict.fromkeys(_files_of(job), Need(_called(job)))
    for dataset in Dataset.objects.exclude(origin=Dataset.Origin.CORRECTED).iterator():
        files[dataset.archive] = Need(_called(dataset))
    for rows in (ModelVersion.objects, Generator.objects, Frame.objects):
        files |= {row.path: Need(_called(row)) for row in rows.iterator()}
    return files


def folders() -> set[Path]:
    """Those of which all the content is a row's."""
    owners = [model for model in apps.get_models() if hasattr(model, "folder")]
    return {row.folder for model in owners for row in model._base_manager.iterator()}


def stored() -> Iterator[Stored]:
    return (file for file in storage.walk(settings.FILES_DIR) if key(file.path).partition("/")[0] not in PASSING)


def key(path: Path) -> str:
    """A stored file's name on any site."""
    return path.relative_to(settings.FILES_DIR).as_posix()


def _files_of(job: Job) -> list[Path]:
    if job.state == State.SUCCEEDED:
        return list(job.files.values())
    return [mesh_path(job, number) for number, _ in enumerate(job.params.get("meshes", ()))]


def _called(row: Model) -> str:
    return f"{row._meta.verbose_name} {row.pk}"
