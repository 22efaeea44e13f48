"""Classifies a bleeding pattern as static, burst, coherent or unstable."""

from dataclasses import dataclass
from typing import Literal

Pattern = Literal["static", "burst", "coherent", "unstable"]

MAX_INTERVAL_S = 0.105  # with fewer than ten frames a second, any growth looks unsteady
BURST_SHARE = 2 / 3
# Between the paper's coherent examples (IoU from 0.856, ratio to 0.055) and its unstable ones (to 0.789, from 0.179).
UNSTABLE_IOU, UNSTABLE_RATIO = 0.85, 0.11
UNSTABLE_SETBACK = 1 / 3


@dataclass(frozen=True)
class PatternFeatures:
    spreads: bool
    interval_s: float | None
    temporal_iou: float | None
    change_ratio: float | None
    fastest_second: float = 0  # the share of all growth that came within one second
    setback: float = 1  # total decrease ÷ total increase of the area; 0 is steady growth at any speed

    @property
    def pattern(self) -> Pattern | None:
        """The bleeding pattern, or None if the frame rate is too low to tell."""
        if self.interval_s is None or self.interval_s > MAX_INTERVAL_S:
            return None
        if not self.spreads:
            return "static"
        if self.fastest_second >= BURST_SHARE:
            return "burst"
        changes_shape = (self.temporal_iou or 0) < UNSTABLE_IOU and (self.change_ratio or 0) > UNSTABLE_RATIO
        return "unstable" if changes_shape and self.setback > UNSTABLE_SETBACK else "coherent"
