"""Opens the datasets that a job's parameters name."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ml.datasets.archive import unpack
from ml.datasets.options import DatasetOptions
from ml.datasets.reading import Dataset as Samples
from ml.datasets.reading import open_dataset
from ml.errors import BadInput
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job


@contextmanager
def datasets(job: Job, key: str = "datasets") -> Iterator[list[Samples]]:
    with ExitStack() as stack:
        yield [stack.enter_context(_open(job, reference)) for reference in job.params[key]]


@contextmanager
def _open(job: Job, reference: dict[str, Any]) -> Iterator[Samples]:
    if not (dataset := Dataset.objects.filter(team=job.team_id, pk=reference["id"]).first()):
        raise BadInput("A dataset of this job has been deleted.")
    with open_dataset(_unpacked(dataset, job), DatasetOptions(**reference["options"]), dataset.file_name) as samples:
        yield samples


def _unpacked(dataset: Dataset, job: Job) -> Path:
    """The first job to need the frames unpacks them for all."""
    frames = dataset.frames
    if not frames.exists():
        with tempfile.TemporaryDirectory(dir=job.out_folder) as scratch:  # which goes even if the job is killed
            unpack(dataset.archive, Path(scratch) / frames.name, dataset.file_name)
            if not frames.exists():
                (Path(scratch) / frames.name).rename(frames)
    return frames
