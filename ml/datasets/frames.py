"""What every format's reader is given, and the two ways in which it hands frames back: with masks or with shapes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from ml.datasets.tree import File, Tree
from ml.errors import BadInput
from ml.view import Size

FEW_FRAMES = 10


@dataclass(frozen=True)
class Frame:
    image: File
    origin: str  # the file that labels it
    draw: Callable[[Size], Labels]
    split: Split | None = None  # these two are given only where the format says more than the image's path
    case: str | None = None


@dataclass(frozen=True)
class Drawing:
    """An image and the shapes that an annotation file puts on it."""

    image: File
    origin: File
    shapes: Sequence[Shape]
    size: Size | None = None  # that the shapes were drawn at
    split: Split | None = None
    case: str | None = None
    checked: bool = False  # the file says in so many words that somebody looked


@dataclass
class Intake:
    """One reading of a dataset. Readers note here what they could not pair."""

    tree: Tree
    options: DatasetOptions
    meanings: Meanings
    scratch: Path  # lasts as long as the samples
    missing_masks: set[str] = field(default_factory=set)
    missing_images: set[str] = field(default_factory=set)

    def masked(
        self,
        image: File,
        masks: Sequence[tuple[File | None, Legend]],
        split: Split | None = None,
        case: str | None = None,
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
            origin = present[0][0] if present else image
            yield Frame(image, origin.name, partial(_from_masks, classes, present), split, case)

    def drawn(self, drawings: Sequence[Drawing], declared: Iterable[str], source: object) -> Iterator[Frame]:
        """Frames that label the classes which the file declares, but for any that it only draws boxes around."""
        shapes = [shape for drawing in drawings for shape in drawing.shapes]
        if shapes and all(shape.is_box for shape in shapes):
            raise BadInput(f"{source}: holds only boxes, and training needs outlines: export polygons or masks")
        targets = self.meanings.resolve(dict.fromkeys(shape.label for shape in shapes), source)
        boxed = set(targets.values()) - {targets[shape.label] for shape in shapes if not shape.is_box}
        classes = classes_among({*targets.values(), *map(self.meanings.of, declared)} - boxed)
        # Instruments are in most frames of an operation, so a file that leaves most blank was not finished.
        blank = sum(not drawing.shapes and not drawing.checked for drawing in drawings)
        is_unfinished = "instrument" in classes and blank > max(FEW_FRAMES, len(drawings) / 2)
        for drawing in drawings:
            unmarked = self.options.unmarked or ("unknown" if is_unfinished and not drawing.checked else "empty")
            if not drawing.shapes and unmarked == "unknown":
                self.missing_masks.add(drawing.image.name)
            elif classes:
                draw = partial(_from_shapes, classes, drawing, targets)
                yield Frame(drawing.image, drawing.origin.name, draw, drawing.split, drawing.case)


def _from_masks(classes: Sequence[ClassName], masks: Sequence[tuple[File, Legend]], size: Size) -> Labels:
    labels = {name: np.zeros(size[::-1], np.uint8) for name in classes}
    for file, legend in masks:
        for target, region in legend.regions(file, size):
            _paint(labels, target, region)
    return labels


def _from_shapes(classes: Sequence[ClassName], drawing: Drawing, targets: dict[str, Target], size: Size) -> Labels:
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
