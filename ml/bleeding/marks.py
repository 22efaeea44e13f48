"""What the overlay shows of a bleed while it spreads."""

import numpy as np

from ml.bleeding.flow import arrows, within
from ml.bleeding.grid import CELLS, COARSE, Grid, move
from ml.bleeding.observation import Mark, Observation
from ml.bleeding.spread import SpreadFinder
from ml.bleeding.thresholds import DEFAULTS
from ml.view import Geometry

MEMORY_S = 5.05  # within the observer's warm-up, and enough at one frame a second
LINGERS_S = 2.0


class Marker:
    def __init__(self, geometry: Geometry) -> None:
        self._coarse, self._cells = Grid(geometry, COARSE), Grid(geometry, CELLS)
        self._finder = SpreadFinder(self._coarse, DEFAULTS, MEMORY_S)
        self._spreading: list[tuple[np.ndarray, np.ndarray]] = []  # source and place, on the coarse grid

    def marks(self, seen: Observation) -> tuple[Mark, ...]:
        self._update(seen)
        marks = []
        for source, place in self._spreading:
            if seen.blood is not None and place.any():
                roi = self._coarse.roi(place)
                weights = within(self._cells.share(seen.blood), roi, self._cells)
                marks.append(Mark(self._coarse.to_display(source), roi, arrows(seen.flow, weights, self._cells)))
        return tuple(marks)

    def _update(self, seen: Observation) -> None:
        if (spreads := self._finder.add(seen)) is not None:
            self._spreading = []
            for spread in reversed(spreads):  # the longest lag knows the source best
                recent = seen.time_s - spread.end_s <= LINGERS_S
                if recent and not any((spread.place & place).any() for _, place in self._spreading):
                    self._spreading.append((spread.origin.mean(axis=0), spread.place))
        elif seen.camera is None:
            self._spreading = []
        elif self._spreading:
            motion = self._coarse.motion(seen.camera)
            self._spreading = [
                (move(source, motion), self._coarse.carry(place, motion)) for source, place in self._spreading
            ]
