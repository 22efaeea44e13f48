"""Opens a folder or zip as samples."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ml.classes import ClassName
from ml.datasets.archive import unpack
from ml.datasets.formats import READERS
from ml.datasets.frames import Frame, Intake
from ml.datasets.meanings import Meanings, classes_among, listing
from ml.datasets.naming import part_of, place, split_named
from ml.datasets.options import DatasetOptions
from ml.datasets.orientation import upright_labels
from ml.datasets.sample import Sample
from ml.datasets.tissue import NOTE, read_tissue
from ml.datasets.tree import Tree
from ml.errors import BadInput

FRAME_FOLDERS = ("images", "jpegimages", "left_frames")
APPLY_EXIF = ("cvat-masks", "cvat-xml", "yolo")  # CVAT and Ultralytics define labels on the image as displayed


class Dataset(list[Sample]):
    """The samples, with what was noticed on the way to them."""

    def __init__(self, samples: Iterable[Sample], formats: list[str], intake: Intake) -> None:
        super().__init__(samples)
        self.formats, self.options = formats, intake.options
        self.labels = intake.meanings.decided
        self.missing_masks = sorted(intake.missing_masks)
        self.missing_images = sorted(intake.missing_images)
        self.undrawn = dict(intake.undrawn)


@contextmanager
def open_dataset(path: Path, options: DatasetOptions | None = None, label: str | None = None) -> Iterator[Dataset]:
    """Yields the samples of a folder or zip, which can be read until the block ends. Messages call it `label`."""
    options, label = options or DatasetOptions(), label or path.resolve().name
    if not path.exists():
        raise BadInput(f"{label}: no such folder or zip")
    with tempfile.TemporaryDirectory(prefix="trocar-dataset-") as scratch:
        root = path if path.is_dir() else Path(scratch, "unpacked")
        if root != path:
            unpack(path, root, label)
        try:
            intake = Intake(Tree(root, options.exclude), options, Meanings(options), Path(scratch))
            dataset = _read(intake, re.sub(r"(?i)\.zip$", "", label))
        except BadInput as error:
            raise BadInput(f"{label}: {error}") from None
        yield dataset


def _read(intake: Intake, set_name: str) -> Dataset:
    found = _frames_by_format(intake)
    frames = _one_for_each_image(found)
    labelled = {frame.image for frame in frames}
    if intake.options.unmarked != "empty":
        frames = list(_without_undrawn(frames, intake))
    if not frames:
        raise BadInput(_why_nothing(intake))
    for picture in intake.tree.pictures:
        folders = [name for name in picture.folder if not split_named([name])]
        if picture not in labelled and folders and folders[-1] in FRAME_FOLDERS:
            intake.missing_masks.add(picture.name)
    samples, tissue = [], cache(read_tissue)
    displayed = {frame.image for name in APPLY_EXIF for frame in found.get(name, ())}
    for frame, (case, source, split) in zip(frames, place(frames, set_name, intake.options), strict=True):
        exif = intake.options.exif or ("applied" if frame.image in displayed else None)
        sample = Sample(frame.image.name, frame.image.path, partial(upright_labels, frame, exif), case, source, split)
        if sample.synthetic:
            sample = replace(sample, tissue_of=tissue(intake.tree.nearest(frame.image.folder, NOTE)))
        samples.append(sample)
    return Dataset(samples, list(found), intake)


def _without_undrawn(frames: list[Frame], intake: Intake) -> Iterator[Frame]:
    """Leave a class unknown wherever a part of the set declares it, but never draws it in any of its splits.

    Tools export every label of a project, so the class may be absent, or nobody may have looked for it.
    """
    parts = [part_of(frame) for frame in frames]
    drawn: dict[tuple[str, ...], set[ClassName]] = defaultdict(set)
    for frame, part in zip(frames, parts, strict=True):
        drawn[part].update(name for name in frame.classes if name not in frame.undrawn)
    for frame, part in zip(frames, parts, strict=True):
        intake.undrawn.update(set(frame.classes) - drawn[part])
        if classes := classes_among(drawn[part].intersection(frame.classes)):
            yield replace(frame, classes=classes)


def _frames_by_format(intake: Intake) -> dict[str, list[Frame]]:
    """Every reader has a look, since a set may join sources in different formats."""
    chosen = intake.options.format
    if chosen and chosen not in READERS:
        raise BadInput(f"there is no format {chosen!r}: choose from {', '.join(READERS)}")
    found, faults = {}, []
    for name in [chosen] if chosen else READERS:
        try:
            if frames := list(READERS[name](intake)):
                found[name] = frames
        except BadInput as fault:
            faults.append(fault)
    if faults:
        others = "".join(f". Or read only the set's {name} labels, with --format {name}" for name in found)
        raise BadInput(f"{faults[0]}{others}")
    return found


def _one_for_each_image(found: dict[str, list[Frame]]) -> list[Frame]:
    seen: dict[str, tuple[str, Frame]] = {}
    for name, frames in found.items():
        for frame in frames:
            first_name, first = seen.setdefault(frame.image.name, (name, frame))
            if first is not frame:
                choice = f"choose --format {first_name} or --format {name}"
                advice = "leave one out with --exclude" if first_name == name else choice
                raise BadInput(f"{frame.image} is labelled twice, in {first.origin} and {frame.origin}: {advice}")
    return [seen[image][1] for image in sorted(seen)]


def _why_nothing(intake: Intake) -> str:
    if intake.missing_images:
        return f"the labels came without their images ({listing(sorted(intake.missing_images), 3)}): export both"
    if undrawn := intake.undrawn:
        return f"it declares {listing(sorted(undrawn))}, but draws none. If its frames show none, give --unmarked empty"
    if decided := intake.meanings.decided:
        return (
            f"no frame is fully labelled for instrument or blood. The labels are {listing(decided)}: map them with "
            "--label 'NAME=MEANING' or, if masks exist only where a label occurs, give --unmarked empty"
        )
    return (
        "no labelled frames were found. The simplest layout is images/ beside instrument/ or blood/, with masks named "
        f"as their images; --label 'FOLDER=blood' names another folder. The formats are {', '.join(READERS)}"
    )
