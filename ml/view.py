"""One analysed frame, as the pipeline hands it to the code that measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Status = Literal["ok", "no_picture", "outside"]
Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, width, height


@dataclass(frozen=True)
class Geometry:
    """Where the working picture lies in the displayed one. It holds for a whole case."""

    display_size: Size
    box: Box  # round the field, in displayed pixels
    field: np.ndarray  # bool, at the working size: the scope's picture within the box

    @property
    def size(self) -> Size:
        """The working width and height."""
        return self.field.shape[1], self.field.shape[0]

    @property
    def scale(self) -> tuple[float, float]:
        """Displayed pixels to a working pixel, across and down."""
        return self.box[2] / self.size[0], self.box[3] / self.size[1]

    @property
    def pixel_area(self) -> float:
        return self.scale[0] * self.scale[1]

    @property
    def field_px(self) -> int:
        return round(np.count_nonzero(self.field) * self.pixel_area)

    def to_display(self, x: float, y: float) -> tuple[float, float]:
        """Whole numbers are pixel centres, in both pictures."""
        return self.box[0] + (x + 0.5) * self.scale[0] - 0.5, self.box[1] + (y + 0.5) * self.scale[1] - 0.5


@dataclass(frozen=True)
class View:
    """Arrays have the working size. Masks are bool, lie within the field, and are None where not measured."""

    frame: int  # the number of the frame in the recording, from 0
    time_s: float
    status: Status
    rgb: np.ndarray
    instrument: np.ndarray | None
    blood: np.ndarray | None
    excluded: np.ndarray | None = None  # pixels of the field that are redacted, or black while the picture is smaller
    blood_probability: np.ndarray | None = None  # None for the user's own masks
