"""The result of comparing one frame with earlier frames, and its measurements of blood area."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ml.view import Box, Geometry, Status

MIN_BASE_AREA = 0.001  # of the field; a ratio to a smaller area is unstable


def area_figures(
    mask: np.ndarray, before: np.ndarray | None, interval_s: float, geometry: Geometry, excluded: int = 0
) -> dict[str, float]:
    """Return area measurements by FrameFigures name, omitting unknown ones. `excluded` counts hidden pixels."""
    field, area = int(np.count_nonzero(geometry.field)) - excluded, int(np.count_nonzero(mask))
    figures = {"blood_px": area * geometry.pixel_area, "blood_occupancy": area / field}
    if before is None:
        return figures
    earlier, both = int(np.count_nonzero(before)), int(np.count_nonzero(mask & before))
    if interval_s > 0:
        figures["blood_rate_px_s"] = (area - earlier) * geometry.pixel_area / interval_s
    if earlier >= MIN_BASE_AREA * field:
        figures["area_change_ratio"] = abs(area - earlier) / earlier
    if area or earlier:
        figures["temporal_iou"] = both / (area + earlier - both)
    return figures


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
