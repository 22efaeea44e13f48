"""Accumulates observations into descriptors, and finds sightings (time ranges with much blood in view)."""

from collections import deque
from copy import deepcopy
from typing import Any

from ml.bleeding.descriptors import MEASURES
from ml.bleeding.observation import Observation
from ml.bleeding.pattern import PatternFeatures
from ml.bleeding.thresholds import Thresholds

MIN_DURATION_S = 0.3  # blood in view for less time is mask flicker
SMOOTHING_S = 0.3


class BloodStats:
    def __init__(self) -> None:
        self.frames = 0
        self.start_s = self.end_s = self._first_px = 0.0
        self._measures = deepcopy(MEASURES)
        self._rises = self._falls = self._measured_s = 0.0
        self._intervals = 0
        self._growth = _Growth()

    def add(self, observation: Observation) -> None:
        time_s, figures = observation.time_s, observation.figures
        if figures.blood_px is None or figures.blood_occupancy is None:
            return
        if not self.frames:
            self.start_s, self._first_px = time_s, figures.blood_px
        for measure in self._measures.values():
            measure.add(observation)
        if (rate := figures.blood_rate_px_s) is not None:
            self._rises, self._falls = self._rises + max(rate, 0), self._falls + max(-rate, 0)
            if self.frames:
                self._measured_s, self._intervals = self._measured_s + time_s - self.end_s, self._intervals + 1
        self._growth.add(time_s, figures.blood_px)
        self.end_s = time_s
        self.frames += 1

    @property
    def peak_s(self) -> float:
        """The time at which the most blood was in view."""
        return self._measures["peak_s"].value()

    @property
    def growth_px(self) -> float:
        """Return the growth in blood area from the first frame to the peak."""
        return self._measures["max_area_px"].value() - self._first_px

    def grew(self, min_px: float) -> bool:
        """Return whether the smoothed area grew by at least `min_px`, and by a quarter of its first value."""
        return self._growth.total >= max(min_px, self._first_px / 4)

    def descriptors(self, spreads: bool) -> dict[str, Any]:
        """Return the values of the `Descriptors` fields by name, with None for those not measured."""
        found = {name: measure.value() for name, measure in self._measures.items()}
        features = PatternFeatures(
            spreads,
            self._measured_s / self._intervals if self._intervals else None,
            found["mean_temporal_iou"],
            found["mean_change_ratio"],
            self._growth.fastest_second,
            self._falls / self._rises if self._rises else 0,
        )
        return found | {"pattern": features.pattern}


class _Growth:
    """Tracks the running maximum of the smoothed area, so that blood hidden and shown again counts once."""

    def __init__(self) -> None:
        self._areas: deque[tuple[float, float]] = deque()
        self._highs: deque[tuple[float, float]] = deque()
        self._first = self._high = self._fastest = 0.0

    @property
    def total(self) -> float:
        return self._high - self._first

    @property
    def fastest_second(self) -> float:
        """Return the fraction of the total growth that came within its fastest second."""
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


class SightingFinder:
    def __init__(self, thresholds: Thresholds) -> None:
        self.sightings: list[BloodStats] = []
        self._thresholds = thresholds
        self._stats: BloodStats | None = None
        self._last_s = self._bloody_s = self._in_view_s = 0.0

    def add(self, observation: Observation) -> None:
        """Add the next observation of the case."""
        interval_s, self._last_s = observation.time_s - self._last_s, observation.time_s
        bloody = (observation.figures.blood_occupancy or 0) >= self._thresholds.sighting
        if observation.time_s - self._bloody_s > self._thresholds.pause_s + min(interval_s, 1):
            self._stats = None
        if bloody and not self._stats:
            self._stats, self._in_view_s = BloodStats(), 0
        if not self._stats:
            return
        is_listed = self._in_view_s >= MIN_DURATION_S
        if is_listed and not bloody and self.sightings[-1] is self._stats:
            self.sightings[-1] = deepcopy(self._stats)  # a pause counts only if the blood comes back
        self._stats.add(observation)
        if bloody:
            self._bloody_s, self._in_view_s = observation.time_s, self._in_view_s + interval_s
            if is_listed:
                self.sightings[-1] = self._stats
            elif self._in_view_s >= MIN_DURATION_S:
                self.sightings.append(self._stats)
