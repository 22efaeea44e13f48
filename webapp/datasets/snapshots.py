"""Dataset snapshots, through which a job reads a dataset as it was when the job was queued."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ml.correct.masks import decode_labels
from ml.datasets.archive import extract_zip
from ml.datasets.options import DatasetOptions
from ml.datasets.reading import Dataset as Samples
from ml.datasets.reading import open_dataset
from ml.datasets.sample import Sample
from ml.errors import BadInput
from webapp.core import storage
from webapp.datasets.aliases import alias_function, alias_of
from webapp.datasets.models import Dataset

Snapshot = dict[str, Any]


def snapshot(dataset: Dataset, team: int) -> Snapshot:
    """Return the snapshot to store in a job of `team`. Options may name cases, so another team's job omits them."""
    state = {"id": str(dataset.pk), "revision": dataset.revision}
    if dataset.is_corrected:
        return state | {"frames": dataset.tally["frames"], "test_cases": [alias_of(pk) for pk in dataset.test_cases]}
    return state | {"options": dataset.options} if dataset.team_id == team else state


@contextmanager
def open_snapshot(state: Snapshot, team: int, scratch: Path) -> Iterator[Sequence[Sample]]:
    """Yield a snapshot's samples. `scratch` is a folder on the data disk that is cleared even after a crash."""
    if not (dataset := Dataset.objects.usable_by(team).filter(pk=state["id"]).first()):
        raise BadInput("A dataset of this job has been deleted, or is no longer shared with the team.")
    if dataset.is_corrected:
        yield _corrected_samples(dataset, state)
        return
    if "options" not in state and state["revision"] != dataset.revision:
        raise BadInput(f"The dataset {dataset.name} was changed by the team that shares it. Start a new job.")
    with open_archive(dataset, state.get("options", dataset.options), scratch) as samples:
        yield samples if dataset.team_id == team else _anonymize(samples, dataset.team_id)


@contextmanager
def open_archive(dataset: Dataset, options: dict[str, Any], scratch: Path) -> Iterator[Samples]:
    """Yield the samples in a dataset's zip. The zip is unpacked once on each machine."""
    archive, frames = storage.fetch(dataset.archive), dataset.frames
    if not frames.exists():
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            extract_zip(archive, Path(folder) / frames.name, dataset.file_name)
            if not frames.exists():
                (Path(folder) / frames.name).rename(frames)
    with open_dataset(frames, DatasetOptions(**options), dataset.file_name) as samples:
        yield samples


def _corrected_samples(dataset: Dataset, state: Snapshot) -> list[Sample]:
    corrections = dataset.corrections_at(state["revision"]).select_related("frame")
    if len(corrections) < state["frames"]:
        raise BadInput(f"Frames of the dataset {dataset.name} have been deleted since this job began. Start a new job.")
    samples = []
    for correction in sorted(corrections, key=lambda each: each.frame.name):
        frame, case = correction.frame, alias_of(correction.frame.case_id)
        split = "test" if case in state["test_cases"] else None
        # Loader processes unpickle samples without setting up Django, so a sample must not refer to a row.
        labels = partial(decode_labels, {name: correction.png(name) for name in correction.masks})
        samples.append(Sample(frame.name, storage.fetch(frame.path), labels, case, split=split))  # type: ignore[arg-type]
    return samples


def _anonymize(samples: Sequence[Sample], owner: int) -> list[Sample]:
    """Replace the samples' file, case and source names. The source `outside` is kept, because training uses it."""
    alias = alias_function(owner)
    backgrounds = {cases: tuple(map(alias, cases)) for cases in {sample.background_cases for sample in samples}}
    return [
        replace(
            sample,
            name=f"{alias(sample.case)}__{number:06}{sample.image.suffix}",
            case=alias(sample.case),
            source=sample.source if sample.source == "outside" else "",
            background_cases=backgrounds[sample.background_cases],
        )
        for number, sample in enumerate(samples)
    ]
