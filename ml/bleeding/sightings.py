"""Finds sightings: time ranges with much blood in view, from any cause."""

from copy import deepcopy

from ml.bleeding.observation import Observation
from ml.bleeding.tally import Tally
from ml.bleeding.thresholds import Thresholds

MIN_DURATION_S = 0.3  # blood in view for less time is mask flicker


class SightingFinder:
    def __init__(self, thresholds: Thresholds) -> None:
        self.sightings: list[Tally] = []
        self._thresholds = thresholds
        self._stats: Tally | None = None
        self._last_s = self._bloody_s = self._in_view_s = 0.0

    def add(self, observation: Observation) -> None:
        """Add the next observation of the case."""
        interval_s, self._last_s = observation.time_s - self._last_s, observation.time_s
        bloody = (observation.figures.blood_occupancy or 0) >= self._thresholds.sighting
        if observation.time_s - self._bloody_s > self._thresholds.pause_s + min(interval_s, 1):
            self._stats = None
        if bloody and not self._stats:
            self._stats, self._in_view_s = Tally(), 0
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
