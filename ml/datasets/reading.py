"""Reading of a dataset folder or zip, in any supported format, as a list of samples."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from ml.classes import ClassName
from ml.datasets.archive import extract_zip
from ml.datasets.formats import READERS
from ml.datasets.frames import Frame, ReadContext
from ml.datasets.images import apply_orientation, oriented_size, size_and_orientation
from ml.datasets.label_mapping import LabelMapper, classes_among, format_list
from ml.datasets.naming import infer_cases_and_splits, source_folders, split_from_names
from ml.datasets.options import DatasetOptions, ExifUse
from ml.datasets.sample import Labels, Sample
from ml.datasets.splits import METADATA_FILE, read_background_cases
from ml.datasets.tree import EXCLUDE_ONE, Tree
from ml.errors import BadInput, Option
from ml.view import Size


def upright_labels(frame: Frame, default: ExifUse | None) -> Labels:
    """Return the frame's labels, aligned with its image as displayed.

    Some labelling tools apply EXIF orientation and others ignore it. `default` says which, for labels that fit either
    way. Without a default, such labels raise BadInput.
    """
    displayed, orientation = size_and_orientation(frame.image.path, frame.image.name)
    if orientation == 1:
        return frame.draw(frame.classes, displayed)
    stored = oriented_size(displayed, orientation)
    use = _infer_exif_use(frame, displayed, stored) or default
    if use == "ignored":
        return {
            name: apply_orientation(plane, orientation) for name, plane in frame.draw(frame.classes, stored).items()
        }
    labels = frame.draw(frame.classes, displayed)
    if not use and any(plane.any() for plane in labels.values()):
        raise BadInput(
            f"{frame.image}: its EXIF orientation turns or mirrors it, and its labels fit either way. If the labelling "
            "tool showed it as a photo viewer does, give ",
            Option("exif", "applied"),
            "; otherwise give ",
            Option("exif", "ignored"),
        )
    return labels


def _infer_exif_use(frame: Frame, displayed: Size, stored: Size) -> ExifUse | None:
    """Infer from sizes and tags whether the labelling tool applied the EXIF orientation. Return None if unclear."""
    size = frame.size
    if frame.mask:
        size, orientation = size_and_orientation(frame.mask.path, frame.mask.name)
        if orientation != 1:  # the mask's own tag is applied when it is read
            return "applied"
    if size and displayed != stored:
        return "ignored" if size == stored else "applied"
    return None


FRAME_FOLDERS = ("images", "jpegimages", "left_frames")
APPLY_EXIF = ("cvat-masks", "cvat-xml", "yolo")  # CVAT and Ultralytics define labels on the image as displayed


class Dataset(list[Sample]):
    """A list of samples, with the formats, label mapping and unmatched files found during import."""

    def __init__(self, samples: Iterable[Sample], formats: list[str], context: ReadContext) -> None:
        super().__init__(samples)
        self.formats, self.options = formats, context.options
        self.labels = context.mapper.resolved
        self.missing_masks = sorted(context.missing_masks)
        self.missing_images = sorted(context.missing_images)
        self.undrawn = dict(context.undrawn)


@contextmanager
def open_dataset(path: Path, options: DatasetOptions | None = None, label: str | None = None) -> Iterator[Dataset]:
    """Yield the samples of a folder or zip, readable until the block ends. `label` names it in error messages."""
    options, label = options or DatasetOptions(), label or path.resolve().name
    if not path.exists():
        raise BadInput(f"{label}: no such folder or zip")
    with tempfile.TemporaryDirectory(prefix="trocar-dataset-") as scratch:
        root = path if path.is_dir() else Path(scratch, "unpacked")
        if root != path:
            extract_zip(path, root, label)
        try:
            context = ReadContext(Tree(root, options.exclude), options, LabelMapper(options), Path(scratch))
            dataset = _read_samples(context, re.sub(r"(?i)\.zip$", "", label))
        except BadInput as error:
            raise BadInput(f"{label}: ", *error.args) from None
        yield dataset


def _read_samples(context: ReadContext, set_name: str) -> Dataset:
    """Run the format readers, and turn their frames into samples with a case, source and split."""
    found = _frames_by_format(context)
    frames = _unique_frames(found)
    labelled = {frame.image for frame in frames}
    if context.options.unmarked != "empty":
        frames = list(_drop_undrawn_classes(frames, context))
    if not frames:
        raise _empty_error(context)
    for file in context.tree.images:
        folders = [name for name in file.folder if not split_from_names([name])]
        if file not in labelled and folders and folders[-1] in FRAME_FOLDERS:
            context.missing_masks.add(file.name)
    samples, background_cases = [], cache(read_background_cases)
    displayed = {frame.image for name in APPLY_EXIF for frame in found.get(name, ())}
    inferred = infer_cases_and_splits(frames, set_name, context.options)
    for frame, (case, source, split) in zip(frames, inferred, strict=True):
        exif = context.options.exif or ("applied" if frame.image in displayed else None)
        sample = Sample(frame.image.name, frame.image.path, partial(upright_labels, frame, exif), case, source, split)
        if sample.synthetic:
            metadata = context.tree.nearest(frame.image.folder, METADATA_FILE)
            sample = replace(sample, background_cases=background_cases(metadata))
        samples.append(sample)
    return Dataset(samples, list(found), context)


def _drop_undrawn_classes(frames: list[Frame], context: ReadContext) -> Iterator[Frame]:
    """Yield the frames without the classes that their source declares but never draws, in any split.

    Tools export every label of a project, so such a class may be absent, or nobody may have looked for it.
    """
    parts = [source_folders(frame) for frame in frames]
    drawn: dict[tuple[str, ...], set[ClassName]] = defaultdict(set)
    for frame, part in zip(frames, parts, strict=True):
        drawn[part].update(name for name in frame.classes if name not in frame.undrawn)
    for frame, part in zip(frames, parts, strict=True):
        context.undrawn.update(set(frame.classes) - drawn[part])
        if classes := classes_among(drawn[part].intersection(frame.classes)):
            yield replace(frame, classes=classes)


def _frames_by_format(context: ReadContext) -> dict[str, list[Frame]]:
    """Return the frames that each reader finds. All readers run, since a dataset may mix formats."""
    chosen = context.options.format
    if chosen and chosen not in READERS:
        raise BadInput(f"there is no format {chosen!r}: choose from {', '.join(READERS)}")
    found, errors = {}, []
    for name in [chosen] if chosen else READERS:
        try:
            if frames := list(READERS[name](context)):
                found[name] = frames
        except BadInput as error:
            errors.append(error)
    if errors:
        others = [(f". Or read only the set's {name} labels, with ", Option("format", name)) for name in found]
        raise BadInput(*errors[0].args, *chain(*others))
    return found


def _unique_frames(found: dict[str, list[Frame]]) -> list[Frame]:
    """Return all frames sorted by image name. Raise BadInput if an image is labelled twice."""
    by_image: dict[str, tuple[str, Frame]] = {}
    for name, frames in found.items():
        for frame in frames:
            first_name, first = by_image.setdefault(frame.image.name, (name, frame))
            if first is not frame:
                choice = ("choose ", Option("format", first_name), " or ", Option("format", name))
                advice = EXCLUDE_ONE if first_name == name else choice
                raise BadInput(f"{frame.image} is labelled twice, in {first.origin} and {frame.origin}: ", *advice)
    return [by_image[image][1] for image in sorted(by_image)]


def _empty_error(context: ReadContext) -> BadInput:
    """Return an error that explains why no labelled frames were found."""
    unmarked = Option("unmarked", "empty")
    if missing := format_list(sorted(context.missing_images), 3):
        return BadInput(f"the labels came without their images ({missing}): export both")
    if undrawn := format_list(sorted(context.undrawn)):
        return BadInput(f"it declares {undrawn}, but draws none. If its frames show none, give ", unmarked)
    if resolved := context.mapper.resolved:
        return BadInput(
            f"no frame is fully labelled for instrument or blood. The labels are {format_list(resolved)}: "
            "map them with ",
            Option("label", "'NAME=MEANING'"),
            " or, if masks exist only where a label occurs, give ",
            unmarked,
        )
    return BadInput(
        "no labelled frames were found. The simplest layout is images/ beside instrument/ or blood/, with masks named "
        "as their images; ",
        Option("label", "'FOLDER=blood'"),
        f" names another folder. The formats are {', '.join(READERS)}",
    )
