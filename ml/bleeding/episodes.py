"""Joins moments of spreading into episodes."""

from dataclasses import dataclass, field

import numpy as np

from ml.bleeding.grid import COARSE, Grid, distance_to, widen
from ml.bleeding.observation import Observation
from ml.bleeding.spread import MEMORY_S, REACH, Spread, SpreadFinder
from ml.bleeding.thresholds import Thresholds
from ml.view import Geometry


@dataclass
class Bleed:
    """When and where an episode is to be measured."""

    start_s: float
    end_s: float
    origin: np.ndarray  # points of the coarse grid, in the picture at start_s


@dataclass
class _Open:
    bleed: Bleed
    place: np.ndarray
    to_now: np.ndarray = field(default_factory=lambda: np.eye(3))  # the camera's motion since `place` was seen


class EpisodeFinder:
    def __init__(self, geometry: Geometry, thresholds: Thresholds) -> None:
        self._grid = Grid(geometry, COARSE)
        self._spreads = SpreadFinder(self._grid, thresholds)
        self._pause_s = thresholds.pause_s
        self._found: list[Bleed] = []
        self._open: list[_Open] = []

    def add(self, seen: Observation) -> None:
        """Takes every observation of a case, in order."""
        self._open = [one for one in self._open if seen.time_s - one.bleed.end_s <= MEMORY_S + self._pause_s]
        if seen.camera is not None:
            for one in self._open:
                one.to_now = self._grid.motion(seen.camera) @ one.to_now
        for spread in self._spreads.add(seen) or []:
            self._join(spread)

    def bleeds(self) -> list[Bleed]:
        return sorted(self._found, key=lambda bleed: bleed.start_s)

    def _join(self, spread: Spread) -> None:
        near = [
            (one, place)
            for one in self._open
            if spread.start_s <= one.bleed.end_s + self._pause_s and one.bleed.start_s <= spread.end_s + self._pause_s
            if (widen(place := self._grid.carry(one.place, one.to_now), REACH) & spread.place).any()
        ]
        if not near:
            self._found.append(Bleed(spread.start_s, spread.end_s, spread.first_origin))
            self._open.append(_Open(self._found[-1], spread.place))
        elif len(near) == 1:
            one = near[0][0]
            one.place, one.to_now = spread.place, np.eye(3)
            one.bleed.end_s = max(one.bleed.end_s, spread.end_s)
            if spread.start_s < one.bleed.start_s:
                one.bleed.start_s, one.bleed.origin = spread.start_s, spread.first_origin
        else:  # pools have run together: each goes on while blood is coming on its side
            sides = np.argmin([distance_to(place) for _, place in near], axis=0)
            x, y = spread.points.T
            for side, (one, _) in enumerate(near):
                if (own := spread.place & (sides == side)).any():
                    one.place, one.to_now = own, np.eye(3)
                if (grown := sides[y, x] == side).mean() >= 0.5 / len(near):
                    one.bleed.end_s = max(one.bleed.end_s, float(np.quantile(spread.reached_s[grown], 0.9)))
