"""Sums frames up into the descriptors of a stretch, in memory that does not grow with its length."""

from collections import Counter, deque
from typing import Any

from ml.bleeding.observation import FrameFigures
from ml.bleeding.pattern import Behaviour

LEVELS = (0.01, 0.05, 0.1, 0.25)  # of occupancy
MEANS = {  # a descriptor, and the figure of which it is the mean
    "mean_change_ratio": "area_change_ratio",
    "mean_temporal_iou": "temporal_iou",
    "flow_mean_px": "flow_mean_px",
    "flow_p95_px": "flow_p95_px",
    "direction_consistency": "direction_consistency",
}
SMOOTHING_S = 0.3


class Tally:
    def __init__(self) -> None:
        self.frames = 0
        self.start_s = self.end_s = self.peak_s = self.growth_px = self._first_px = 0.0
        self._found: dict[str, Any] = {}
        self._sums = dict.fromkeys(MEANS, 0.0)
        self._counts: Counter[str] = Counter()
        self._reached: dict[float, float] = {}
        self._rises = self._falls = self._measured_s = 0.0
        self._intervals = 0
        self._growth = _Growth()

    def add(self, time_s: float, figures: FrameFigures) -> None:
        if figures.blood_px is None or figures.blood_occupancy is None:
            return
        found = self._found
        if not self.frames:
            self.start_s, self._first_px = time_s, figures.blood_px
        if not self.frames or figures.blood_occupancy > found["max_occupancy"]:
            found |= {"max_area_px": round(figures.blood_px), "max_occupancy": figures.blood_occupancy}
            self.peak_s, self.growth_px = time_s, figures.blood_px - self._first_px
        if (rate := figures.blood_rate_px_s) is not None:
            found["peak_rate_px_s"] = max(rate, found.get("peak_rate_px_s", rate))
            self._rises, self._falls = self._rises + max(rate, 0), self._falls + max(-rate, 0)
            if self.frames:
                self._measured_s, self._intervals = self._measured_s + time_s - self.end_s, self._intervals + 1
        for descriptor, name in MEANS.items():
            if (value := getattr(figures, name)) is not None:
                self._sums[descriptor] += value
                self._counts[descriptor] += 1
        for level in LEVELS:
            if figures.blood_occupancy >= level:
                self._reached.setdefault(level, time_s - self.start_s)
        self._growth.add(time_s, figures.blood_px)
        self.end_s = time_s
        self.frames += 1

    def grew(self, least_px: float) -> bool:
        """Whether the smoothed area rose by so much, and by a quarter, whatever the cause."""
        return self._growth.total >= max(least_px, self._first_px / 4)

    def descriptors(self, spreads: bool) -> dict[str, Any]:
        """Keyed as in report.json; what could not be measured is left out or None."""
        if not self.frames:
            return {}
        means = {descriptor: self._sums[descriptor] / count for descriptor, count in self._counts.items()}
        behaviour = Behaviour(
            spreads,
            self._measured_s / self._intervals if self._intervals else None,
            means.get("mean_temporal_iou"),
            means.get("mean_change_ratio"),
            self._growth.fastest_second,
            self._falls / self._rises if self._rises else 0,
        )
        reached = {str(level): self._reached.get(level) for level in LEVELS}
        return (
            self._found | means | {"peak_s": self.peak_s, "pattern": behaviour.pattern, "time_to_occupancy_s": reached}
        )


class _Growth:
    """Follows the highest smoothed area so far: blood that is hidden and shown again does not grow twice."""

    def __init__(self) -> None:
        self._areas: deque[tuple[float, float]] = deque()
        self._highs: deque[tuple[float, float]] = deque()
        self._first = self._high = self._fastest = 0.0

    @property
    def total(self) -> float:
        return self._high - self._first

    @property
    def fastest_second(self) -> float:
        return self._fastest / self.total if self.total > 0 else 0

    def add(self, time_s: float, area: float) -> None:
        if not self._areas:
            self._first = area
        self._areas.append((time_s, area))
        while time_s - self._areas[0][0] > SMOOTHING_S:
            self._areas.popleft()
        self._high = max(self._high, sum(area for _, area in self._areas) / len(self._areas))
        self._highs.append((time_s, self._high))
        while time_s - self._highs[0][0] > 1:
            self._highs.popleft()
        self._fastest = max(self._fastest, self._high - self._highs[0][1])
