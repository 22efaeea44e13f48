"""One labelled frame, whatever format it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from ml.classes import ClassName

Split = Literal["train", "val", "test"]

IGNORE = 255
Labels = dict[ClassName, np.ndarray]
"""For each class that the frame labels, uint8 at the image's size: 0, 1 or IGNORE. A class left out is unknown."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class Sample:
    name: str  # unique in its dataset
    image: Path
    read_labels: Callable[[], Labels]
    case: str  # the operation or video that it was taken from
    source: str = ""  # the part of a set that joins several
    split: Split | None = None
    tissue_of: tuple[str, ...] = ()  # of a synthetic frame: the real cases that its set's backgrounds were cut from

    @property
    def synthetic(self) -> bool:
        """Rendered frames carry the mark in their names, so that it survives an export."""
        return self.case.startswith("synthetic-") or self.image.name.startswith("synthetic-")


@dataclass(frozen=True)
class Exported:
    """A sample as a format's writer takes it."""

    name: str  # a relative path with no suffix, unique in the export
    image: Path
    labels: Labels
    subset: str


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spaced."""
    return list(items) if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
