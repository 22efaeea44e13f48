"""The context that dataset readers receive, and the frames that they build from masks or shapes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ml.classes import ClassName
from ml.datasets.label_mapping import LabelMapper, classes_among
from ml.datasets.masks import Legend
from ml.datasets.options import DatasetOptions, Target
from ml.datasets.sample import IGNORE, Labels, Split
from ml.datasets.shapes import Shape
from ml.datasets.tree import File, Tree, key_of
from ml.errors import BadInput
from ml.view import Size

MAX_BLANK_FRAMES = 10
MAX_SHAPES = 10_000  # on one image


@dataclass(frozen=True)
class Frame:
    image: File
    origin: str  # the file that labels it
    classes: tuple[ClassName, ...]  # the classes that its labels cover
    draw: Callable[[Sequence[ClassName], Size], Labels]  # returns the label masks of these classes at this size
    split: Split | None = None  # split and case are set only if the format states them
    case: str | None = None
    undrawn: Collection[ClassName] = ()  # classes that its annotation file declares, but draws on no frame
    size: Size | None = None  # the image size that its shapes were drawn at
    mask: File | None = None  # its first mask


@dataclass(frozen=True)
class AnnotatedImage:
    """An image with its shapes from an annotation file."""

    image: File
    origin: File
    shapes: Sequence[Shape]
    size: Size | None = None  # the image size that the shapes were drawn at
    split: Split | None = None
    case: str | None = None
    absent: Sequence[str] = ()  # labels that the file says were looked for and not found
    listed_as: str = ""  # the image's name in that file

    def __post_init__(self) -> None:
        if len(self.shapes) > MAX_SHAPES:
            raise BadInput(f"{self.origin}: {self.image} has more than {MAX_SHAPES:,} shapes")


@dataclass
class ReadContext:
    """The state of one dataset import. Readers record unmatched images and masks here."""

    tree: Tree
    options: DatasetOptions
    mapper: LabelMapper
    scratch: Path  # a temporary folder that exists as long as the samples
    missing_masks: set[str] = field(default_factory=set)
    missing_images: set[str] = field(default_factory=set)
    undrawn: Counter[ClassName] = field(default_factory=Counter)  # frames left unknown for a class that is never drawn

    def frames_from_masks(
        self,
        image: File,
        masks: Sequence[tuple[File | None, Legend]],
        split: Split | None = None,
        case: str | None = None,
        undrawn: Collection[ClassName] = (),
    ) -> Iterator[Frame]:
        """Yield the image as a frame if its masks cover any class. A missing mask leaves its classes unknown."""
        present = [(file, legend) for file, legend in masks if file]
        classes = classes_among(target for _, legend in masks for target in legend.targets)
        if self.options.unmarked != "empty":
            unknown = classes_among(target for file, legend in masks if not file for target in legend.targets)
            classes = tuple(name for name in classes if name not in unknown)
            if unknown:
                self.missing_masks.add(image.name)
        if classes:
            mask = present[0][0] if present else None
            draw = partial(_labels_from_masks, present)
            yield Frame(image, (mask or image).name, classes, draw, split, case, undrawn, mask=mask)

    def frames_from_shapes(
        self, entries: Sequence[AnnotatedImage], declared: Iterable[str], source: object
    ) -> Iterator[Frame]:
        """Yield frames for one annotation file. They cover its declared classes, except those that have only boxes."""
        entries = _merge_repeats(entries)
        shapes = [shape for entry in entries for shape in entry.shapes]
        if shapes and all(shape.is_box for shape in shapes):
            raise BadInput(f"{source}: holds only boxes, and training needs outlines: export polygons or masks")
        targets = self.mapper.resolve(dict.fromkeys(shape.label for shape in shapes), source)
        boxed = set(targets.values()) - {targets[shape.label] for shape in shapes if not shape.is_box}
        classes = classes_among({*targets.values(), *map(self.mapper.target_of, declared)} - boxed)
        absent = {label for entry in entries for label in entry.absent}
        undrawn = set(classes) - {*targets.values(), *map(self.mapper.target_of, absent)}
        # Most frames of an operation show instruments, so a mostly blank file was not finished.
        blank = sum(not entry.shapes and not entry.absent for entry in entries)
        is_unfinished = "instrument" in classes and blank > max(MAX_BLANK_FRAMES, len(entries) / 2)
        for entry in entries:
            unmarked = self.options.unmarked or ("unknown" if is_unfinished and not entry.absent else "empty")
            if not entry.shapes and unmarked == "unknown":
                self.missing_masks.add(entry.image.name)
            elif classes:
                draw = partial(_labels_from_shapes, entry, targets)
                yield Frame(entry.image, entry.origin.name, classes, draw, entry.split, entry.case, undrawn, entry.size)


def _merge_repeats(entries: Sequence[AnnotatedImage]) -> list[AnnotatedImage]:
    """Join the entries of an image that one file lists several times, as when two annotation tasks were merged."""
    merged: dict[File, AnnotatedImage] = {}
    for entry in entries:
        if (first := merged.setdefault(entry.image, entry)) is entry:
            continue
        shorter, longer = sorted((first.listed_as, entry.listed_as), key=lambda name: len(key_of(name)))
        is_same_path = key_of(longer)[-len(key_of(shorter)) :] == key_of(shorter)
        if not is_same_path or (first.split, first.case) != (entry.split, entry.case):
            raise BadInput(
                f"{entry.origin}: {first.listed_as} and {entry.listed_as} come from different folders or tasks, "
                f"but the set holds only {entry.image}: export each into a folder of its own"
            )
        if first.size and entry.size and first.size != entry.size:
            raise BadInput(f"{entry.origin}: {entry.listed_as} is listed twice, with different sizes")
        shapes, absent = [*first.shapes, *entry.shapes], [*first.absent, *entry.absent]
        merged[entry.image] = replace(
            first, shapes=shapes, absent=absent, size=first.size or entry.size, listed_as=longer
        )
    return list(merged.values())


def _labels_from_masks(masks: Sequence[tuple[File, Legend]], classes: Sequence[ClassName], size: Size) -> Labels:
    """Return a label mask for each class, combined from mask files and their legends."""
    labels = {name: np.zeros(size[::-1], np.uint8) for name in classes}
    for file, legend in masks:
        for target, region in legend.regions(file, size):
            _mark_region(labels, target, region)
    return labels


def _labels_from_shapes(
    entry: AnnotatedImage, targets: dict[str, Target], classes: Sequence[ClassName], size: Size
) -> Labels:
    """Return a label mask for each class by rasterising the shapes. Higher layers cover lower ones."""
    where = f"{entry.origin}: {entry.image}"
    if entry.size not in (None, size):
        raise BadInput("{} was labelled at {}×{}, but is {}×{}".format(where, *entry.size, *size))
    labels = {name: np.zeros(size[::-1], np.uint8) for name in classes}
    by_layer = groupby(sorted(entry.shapes, key=lambda shape: shape.layer), lambda shape: shape.layer)
    for _, shapes in by_layer:
        layer = {name: np.zeros_like(plane) for name, plane in labels.items()}
        covered = np.zeros(size[::-1], bool)
        for shape in shapes:
            try:
                region = shape.fill(size)
            except (ValueError, OverflowError) as error:
                raise BadInput(f"{where}: a shape labelled {shape.label!r} cannot be drawn: {error}") from None
            _mark_region(layer, targets[shape.label], region, shape.is_box)
            if not shape.is_box:
                covered |= region
        for name, plane in labels.items():
            np.copyto(plane, layer[name], where=covered | (plane == 0))
    return labels


def _mark_region(labels: Labels, target: Target, region: np.ndarray, is_box: bool = False) -> None:
    """Mark a region in the label masks. A class overrides `ignore`; a box, having no outline, is marked IGNORE."""
    for name, plane in labels.items():
        if target == name and not is_box:
            plane[region] = 1
        elif target in (name, "ignore"):
            plane[region & (plane == 0)] = IGNORE
