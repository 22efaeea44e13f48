"""What every format's reader is given, and the two ways in which it hands frames back: with masks or with shapes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ml.classes import ClassName
from ml.datasets.masks import Legend
from ml.datasets.meanings import Meanings, classes_among
from ml.datasets.options import DatasetOptions, Target
from ml.datasets.sample import IGNORE, Labels, Split
from ml.datasets.shapes import Shape
from ml.datasets.tree import File, Tree, key_of
from ml.errors import BadInput
from ml.view import Size

FEW_FRAMES = 10
MAX_SHAPES = 10_000  # on one image


@dataclass(frozen=True)
class Frame:
    image: File
    origin: str  # the file that labels it
    classes: tuple[ClassName, ...]  # that it labels
    paint: Callable[[Sequence[ClassName], Size], Labels]
    split: Split | None = None  # these two are given only where the format says more than the image's path
    case: str | None = None
    undrawn: Collection[ClassName] = ()  # classes that its annotation file declares, but draws on no frame
    size: Size | None = None  # at which its shapes were drawn
    mask: File | None = None  # its first mask

    def draw(self, size: Size) -> Labels:
        return self.paint(self.classes, size)


@dataclass(frozen=True)
class Drawing:
    """An image and the shapes that an annotation file puts on it."""

    image: File
    origin: File
    shapes: Sequence[Shape]
    size: Size | None = None  # that the shapes were drawn at
    split: Split | None = None
    case: str | None = None
    absent: Sequence[str] = ()  # labels that the file says were looked for and not found
    listed_as: str = ""  # the image's name in that file

    def __post_init__(self) -> None:
        if len(self.shapes) > MAX_SHAPES:
            raise BadInput(f"{self.origin}: {self.image} has more than {MAX_SHAPES:,} shapes")


@dataclass
class Intake:
    """One reading of a dataset. Readers note here what they could not pair."""

    tree: Tree
    options: DatasetOptions
    meanings: Meanings
    scratch: Path  # lasts as long as the samples
    missing_masks: set[str] = field(default_factory=set)
    missing_images: set[str] = field(default_factory=set)
    undrawn: Counter[ClassName] = field(default_factory=Counter)  # frames left unknown for a class that is never drawn

    def masked(
        self,
        image: File,
        masks: Sequence[tuple[File | None, Legend]],
        split: Split | None = None,
        case: str | None = None,
        undrawn: Collection[ClassName] = (),
    ) -> Iterator[Frame]:
        """The image as a frame, if its masks settle any class. A missing mask leaves its classes unknown."""
        present = [(file, legend) for file, legend in masks if file]
        classes = classes_among(target for _, legend in masks for target in legend.targets)
        if self.options.unmarked != "empty":
            unknown = classes_among(target for file, legend in masks if not file for target in legend.targets)
            classes = tuple(name for name in classes if name not in unknown)
            if unknown:
                self.missing_masks.add(image.name)
        if classes:
            mask = present[0][0] if present else None
            paint = partial(_from_masks, present)
            yield Frame(image, (mask or image).name, classes, paint, split, case, undrawn, mask=mask)

    def drawn(self, drawings: Sequence[Drawing], declared: Iterable[str], source: object) -> Iterator[Frame]:
        """Frames that label the classes which the file declares, but for any that it only draws boxes around."""
        drawings = _merge_repeats(drawings)
        shapes = [shape for drawing in drawings for shape in drawing.shapes]
        if shapes and all(shape.is_box for shape in shapes):
            raise BadInput(f"{source}: holds only boxes, and training needs outlines: export polygons or masks")
        targets = self.meanings.resolve(dict.fromkeys(shape.label for shape in shapes), source)
        boxed = set(targets.values()) - {targets[shape.label] for shape in shapes if not shape.is_box}
        classes = classes_among({*targets.values(), *map(self.meanings.of, declared)} - boxed)
        absent = {label for drawing in drawings for label in drawing.absent}
        undrawn = set(classes) - {*targets.values(), *map(self.meanings.of, absent)}
        # Instruments are in most frames of an operation, so a file that leaves most blank was not finished.
        blank = sum(not drawing.shapes and not drawing.absent for drawing in drawings)
        is_unfinished = "instrument" in classes and blank > max(FEW_FRAMES, len(drawings) / 2)
        for drawing in drawings:
            unmarked = self.options.unmarked or ("unknown" if is_unfinished and not drawing.absent else "empty")
            if not drawing.shapes and unmarked == "unknown":
                self.missing_masks.add(drawing.image.name)
            elif classes:
                paint = partial(_from_shapes, drawing, targets)
                yield Frame(
                    drawing.image,
                    drawing.origin.name,
                    classes,
                    paint,
                    drawing.split,
                    drawing.case,
                    undrawn,
                    drawing.size,
                )


def _merge_repeats(drawings: Sequence[Drawing]) -> list[Drawing]:
    """Join the entries of an image that one file lists several times, as when two annotation tasks were merged."""
    merged: dict[File, Drawing] = {}
    for drawing in drawings:
        if (first := merged.setdefault(drawing.image, drawing)) is drawing:
            continue
        shorter, longer = sorted((key_of(first.listed_as), key_of(drawing.listed_as)), key=len)
        if longer[-len(shorter) :] != shorter or (first.split, first.case) != (drawing.split, drawing.case):
            raise BadInput(
                f"{drawing.origin}: {first.listed_as} and {drawing.listed_as} come from different folders or tasks, "
                f"but the set holds only {drawing.image}: export each into a folder of its own"
            )
        if first.size and drawing.size and first.size != drawing.size:
            raise BadInput(f"{drawing.origin}: {drawing.listed_as} is listed twice, with different sizes")
        shapes, absent = [*first.shapes, *drawing.shapes], first.absent or drawing.absent
        merged[drawing.image] = replace(first, shapes=shapes, absent=absent, size=first.size or drawing.size)
    return list(merged.values())


def _from_masks(masks: Sequence[tuple[File, Legend]], classes: Sequence[ClassName], size: Size) -> Labels:
    labels = {name: np.zeros(size[::-1], np.uint8) for name in classes}
    for file, legend in masks:
        for target, region in legend.regions(file, size):
            _paint(labels, target, region)
    return labels


def _from_shapes(drawing: Drawing, targets: dict[str, Target], classes: Sequence[ClassName], size: Size) -> Labels:
    where = f"{drawing.origin}: {drawing.image}"
    if drawing.size not in (None, size):
        raise BadInput("{} was labelled at {}×{}, but is {}×{}".format(where, *drawing.size, *size))
    labels = {name: np.zeros(size[::-1], np.uint8) for name in classes}
    by_layer = groupby(sorted(drawing.shapes, key=lambda shape: shape.layer), lambda shape: shape.layer)
    for _, shapes in by_layer:
        layer = {name: np.zeros_like(plane) for name, plane in labels.items()}
        covered = np.zeros(size[::-1], bool)
        for shape in shapes:
            try:
                region = shape.fill(size)
            except (ValueError, OverflowError) as error:
                raise BadInput(f"{where}: a shape labelled {shape.label!r} cannot be drawn: {error}") from None
            _paint(layer, targets[shape.label], region, shape.is_box)
            if not shape.is_box:
                covered |= region
        for name, plane in labels.items():
            np.copyto(plane, layer[name], where=covered | (plane == 0))
    return labels


def _paint(labels: Labels, target: Target, region: np.ndarray, is_box: bool = False) -> None:
    """A class's own mark outranks `ignore`. A box says only that its class is somewhere inside."""
    for name, plane in labels.items():
        if target == name and not is_box:
            plane[region] = 1
        elif target in (name, "ignore"):
            plane[region & (plane == 0)] = IGNORE
