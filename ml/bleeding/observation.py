"""The result of analysing one frame and comparing it with earlier frames."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ml.view import Box, Status


class FrameFigures(NamedTuple):
    """Measurements named as in frames.csv, in displayed pixels. None means not measured."""

    instrument_px: float | None = None
    instrument_occupancy: float | None = None
    blood_px: float | None = None
    blood_occupancy: float | None = None
    blood_rate_px_s: float | None = None
    area_change_ratio: float | None = None
    temporal_iou: float | None = None
    flow_mean_px: float | None = None
    flow_p95_px: float | None = None
    direction_consistency: float | None = None
    source_x: float | None = None
    source_y: float | None = None


@dataclass(frozen=True)
class Mark:
    """Blood that is spreading now, in displayed pixels."""

    source: tuple[float, float]
    roi: Box
    arrows: np.ndarray  # rows of x, y, dx, dy: the flow in one interval


@dataclass(frozen=True)
class Observation:
    frame: int
    time_s: float
    status: Status
    blood: np.ndarray | None = None  # mask at the working size
    instrument: np.ndarray | None = None
    camera: np.ndarray | None = None  # 2×3, from the previous frame's working pixels to this one's; None at a cut
    flow: np.ndarray | None = None  # dx, dy of the blood in each cell, in displayed pixels; 0 in cells with none
    colour: np.ndarray | None = None  # mean red and green of each cell, a few times a second
    # set with colour: dx, dy of each tissue patch since the last snapshot, in working pixels
    drift: np.ndarray | None = None
    confidence: np.ndarray | None = None  # with colour: each cell's mean blood probability within the mask, 0 to 255
    excluded: np.ndarray | None = None  # mask of the pixels in the field that were not measured
    figures: FrameFigures = field(default_factory=FrameFigures)
    marks: tuple[Mark, ...] = ()  # for the overlay; not stored
