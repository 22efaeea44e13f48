"""What a source of masks gives for each picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ml.classes import ClassName
from ml.video.scaling import ScaledFrame


@dataclass(frozen=True)
class Labelled:
    picture: ScaledFrame
    time_s: float
    masks: dict[ClassName, np.ndarray] | None  # bool, at the working size; None where there is no picture
    inside: float | None = None  # the probability that the scope is in a body, where it was judged
    blood_probability: np.ndarray | None = None  # at the working size, if a model gave the masks


class MaskSource(Protocol):
    def label(self, pictures: Iterator[ScaledFrame]) -> Iterator[Labelled]:
        """Takes one stretch's pictures in order. Several stretches may call it at once."""
