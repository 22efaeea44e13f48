"""The frame and geometry types that the analysis pipeline passes to the measuring code."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Status = Literal["ok", "no_picture", "outside"]
Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class Geometry:
    """The position of the working image (the analysed crop) in the displayed frame, fixed for a whole case."""

    display_size: Size
    box: Box  # around the field of view, in displayed pixels
    field: np.ndarray  # bool, at the working size: the field of view within the box

    @property
    def size(self) -> Size:
        """The working width and height."""
        return self.field.shape[1], self.field.shape[0]

    @property
    def scale(self) -> tuple[float, float]:
        """The displayed pixels per working pixel, in x and y."""
        return self.box[2] / self.size[0], self.box[3] / self.size[1]

    @property
    def pixel_area(self) -> float:
        """Return the area of one working pixel, in displayed pixels."""
        return self.scale[0] * self.scale[1]

    @property
    def field_px(self) -> int:
        """Return the area of the field of view, in displayed pixels."""
        return round(np.count_nonzero(self.field) * self.pixel_area)

    def to_display(self, x: float, y: float) -> tuple[float, float]:
        """Convert a working position to displayed coordinates. Whole numbers are pixel centres in both."""
        return self.box[0] + (x + 0.5) * self.scale[0] - 0.5, self.box[1] + (y + 0.5) * self.scale[1] - 0.5


@dataclass(frozen=True)
class View:
    """An analysed frame with its masks, at the working size. Masks are bool, or None if they were not measured."""

    frame: int  # the number of the frame in the recording, from 0
    time_s: float
    status: Status
    rgb: np.ndarray
    instrument: np.ndarray | None  # masks are False outside the field of view
    blood: np.ndarray | None
    excluded: np.ndarray | None = None  # pixels that are redacted, or black while the field of view is smaller
    blood_probability: np.ndarray | None = None  # None for the user's own masks
