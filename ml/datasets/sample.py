"""The format-independent type for one labelled frame."""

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
    source: str = ""  # the sub-dataset, if the dataset combines several
    split: Split | None = None
    background_cases: tuple[str, ...] = ()  # synthetic frames only: the real cases that gave the backgrounds

    @property
    def synthetic(self) -> bool:
        """Whether the frame was rendered. The marker is in its name, so that it survives an export."""
        return self.case.startswith("synthetic-") or self.image.name.startswith("synthetic-")


@dataclass(frozen=True)
class ExportFrame:
    """A sample prepared for a format's writer."""

    name: str  # a relative path with no suffix, unique in the export
    image: Path
    labels: Labels
    subset: str


def sample_evenly(items: Sequence[Item], limit: int) -> list[Item]:
    """Return at most `limit` items, evenly spaced."""
    return list(items) if len(items) <= limit else [items[n * len(items) // limit] for n in range(limit)]
