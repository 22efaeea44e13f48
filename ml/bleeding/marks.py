"""Computes the overlay's marks for spreading blood: source, ROI and flow arrows."""

import numpy as np

from ml.bleeding.flow import restrict_to_roi, sample_arrows
from ml.bleeding.grid import CELLS, COARSE, Grid, warp_points
from ml.bleeding.observation import Mark, Observation
from ml.bleeding.spread import SpreadFinder
from ml.bleeding.thresholds import DEFAULTS
from ml.view import Geometry

MEMORY_S = 5.05  # within the observer's warm-up, and enough at one frame a second
MARK_DURATION_S = 2.0


class SpreadMarker:
    def __init__(self, geometry: Geometry) -> None:
        self._coarse, self._cells = Grid(geometry, COARSE), Grid(geometry, CELLS)
        self._finder = SpreadFinder(self._coarse, DEFAULTS, MEMORY_S)
        self._spreading: list[tuple[np.ndarray, np.ndarray]] = []  # source and place, on the coarse grid

    def marks(self, observation: Observation) -> tuple[Mark, ...]:
        """Advance to this frame, and return the source, region and flow arrows of each spreading bleed."""
        self._update(observation)
        marks = []
        for source, place in self._spreading:
            if observation.blood is not None and place.any():
                roi = self._coarse.roi(place)
                weights = restrict_to_roi(self._cells.coverage(observation.blood), roi, self._cells)
                arrows = sample_arrows(observation.flow, weights, self._cells)
                marks.append(Mark(self._coarse.to_display(source), roi, arrows))
        return tuple(marks)

    def _update(self, observation: Observation) -> None:
        """Replace the marked regions with the latest spreading blood, or else move them with the camera."""
        if (spreads := self._finder.add(observation)) is not None:
            self._spreading = []
            for spread in reversed(spreads):  # the longest lag locates the source best
                recent = observation.time_s - spread.end_s <= MARK_DURATION_S
                if recent and not any((spread.place & place).any() for _, place in self._spreading):
                    self._spreading.append((spread.origin.mean(axis=0), spread.place))
        elif observation.camera is None:
            self._spreading = []
        elif self._spreading:
            motion = self._coarse.motion(observation.camera)
            self._spreading = [
                (warp_points(source, motion), self._coarse.warp_mask(place, motion))
                for source, place in self._spreading
            ]
