"""Opens a folder or zip as samples."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ml.datasets.archive import unpack
from ml.datasets.formats import READERS
from ml.datasets.frames import Frame, Intake
from ml.datasets.images import image_size
from ml.datasets.meanings import Meanings, listing
from ml.datasets.naming import place, split_named
from ml.datasets.options import DatasetOptions
from ml.datasets.sample import Labels, Sample
from ml.datasets.tissue import NOTE, read_tissue
from ml.datasets.tree import Tree
from ml.errors import BadInput

FRAME_FOLDERS = ("images", "jpegimages", "left_frames")


class Dataset(list[Sample]):
    """The samples, with what was noticed on the way to them."""

    def __init__(self, samples: Iterable[Sample], formats: list[str], intake: Intake) -> None:
        super().__init__(samples)
        self.formats = formats
        self.labels = intake.meanings.decided
        self.missing_masks = sorted(intake.missing_masks)
        self.missing_images = sorted(intake.missing_images)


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
    if not frames:
        raise BadInput(_why_nothing(intake))
    labelled = {frame.image for frame in frames}
    for picture in intake.tree.pictures:
        folders = [name for name in picture.folder if not split_named([name])]
        if picture not in labelled and folders and folders[-1] in FRAME_FOLDERS:
            intake.missing_masks.add(picture.name)
    samples, tissue = [], cache(read_tissue)
    for frame, (case, source, split) in zip(frames, place(frames, set_name, intake.options), strict=True):
        sample = Sample(frame.image.name, frame.image.path, partial(_labels, frame), case, source, split)
        if sample.synthetic:
            sample = replace(sample, tissue_of=tissue(intake.tree.nearest(frame.image.folder, NOTE)))
        samples.append(sample)
    return Dataset(samples, list(found), intake)


def _labels(frame: Frame) -> Labels:
    return frame.draw(image_size(frame.image.path, frame.image.name))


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
    if decided := intake.meanings.decided:
        return (
            f"no frame is fully labelled for instrument or blood. The labels are {listing(decided)}: map them with "
            "--label 'NAME=MEANING' or, if masks exist only where a label occurs, give --unmarked empty"
        )
    return (
        "no labelled frames were found. The simplest layout is images/ beside instrument/ or blood/, with masks named "
        f"as their images; --label 'FOLDER=blood' names another folder. The formats are {', '.join(READERS)}"
    )
