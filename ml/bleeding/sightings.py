"""Stretches in which much blood is in view, whatever the cause."""

from copy import deepcopy

from ml.bleeding.observation import Observation
from ml.bleeding.tally import Tally
from ml.bleeding.thresholds import Thresholds

SHORTEST_S = 0.3  # of blood in view; less is a flash of the mask


class SightingFinder:
    def __init__(self, thresholds: Thresholds) -> None:
        self.sightings: list[Tally] = []
        self._thresholds = thresholds
        self._tally: Tally | None = None
        self._last_s = self._bloody_s = self._in_view_s = 0.0

    def add(self, seen: Observation) -> None:
        """Takes every observation of a case, in order."""
        interval_s, self._last_s = seen.time_s - self._last_s, seen.time_s
        bloody = (seen.figures.blood_occupancy or 0) >= self._thresholds.sighting
        if seen.time_s - self._bloody_s > self._thresholds.pause_s + min(interval_s, 1):
            self._tally = None
        if bloody and not self._tally:
            self._tally, self._in_view_s = Tally(), 0
        if not self._tally:
            return
        is_listed = self._in_view_s >= SHORTEST_S
        if is_listed and not bloody and self.sightings[-1] is self._tally:
            self.sightings[-1] = deepcopy(self._tally)  # a pause counts only if the blood comes back
        self._tally.add(seen)
        if bloody:
            self._bloody_s, self._in_view_s = seen.time_s, self._in_view_s + interval_s
            if is_listed:
                self.sightings[-1] = self._tally
            elif self._in_view_s >= SHORTEST_S:
                self.sightings.append(self._tally)
