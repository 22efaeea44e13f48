"""Measures how much fresh blood is in view, and whether it is changing."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from ml.bleeding.grid import CELLS, Grid, largest_blob, mask_points, warp_points
from ml.bleeding.observation import Observation
from ml.bleeding.spread import has_red, match_lighting
from ml.view import Geometry

# Each pair is a ramp: a cell's weight rises from 0 at the first value to 1 at the second.
CONFIDENCE = (0.8, 1.0)
REDNESS = (0.2, 0.5)  # red minus green, as a share of the frame's exposure
ASSUMED_CONFIDENCE = 0.88  # for a mask store that holds no probabilities
MIN_EXPOSURE = 128  # levels; the noise of a dark frame is not scaled up further
COMPARE_S = 0.5
MAX_INTERVAL_S = 1.5  # a sample does not stand for a longer gap in the recording
NOISE = 2.0  # levels
MIN_CHANGED = 0.08  # of the fresh cells
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Sample:
    time_s: float
    interval_s: float  # since the previous sample, up to MAX_INTERVAL_S
    fresh: float  # share of the field
    occupancy: float
    changing: bool  # also True where the camera was lost, since the blood was not seen to lie still
    source: np.ndarray | None = None  # x, y in working pixels of fresh blood on tissue that was seen to be clear


@dataclass
class _Snapshot:
    time_s: float
    layers: np.ndarray  # red, green, in sight and blood of each cell
    to_now: np.ndarray  # the camera's motion since


class FreshBloodMeter:
    def __init__(self, geometry: Geometry) -> None:
        self._cells = Grid(geometry, CELLS)
        self._snapshots: deque[_Snapshot] = deque()
        self._time_s = 0.0

    def measure(self, observation: Observation) -> Sample | None:
        """Take the next observation. Returns a sample for those that have cell colours, up to five a second."""
        cells = self._cells
        if observation.camera is None:
            self._snapshots.clear()
        elif self._snapshots:
            motion = cells.motion(observation.camera)
            for snapshot in self._snapshots:
                snapshot.to_now = motion @ snapshot.to_now
        if observation.colour is None or observation.blood is None:
            return None

        time_s, colour = observation.time_s, observation.colour.astype(np.float32)
        blood, in_sight = cells.coverage(observation.blood), cells.in_sight(observation.instrument, 1)
        confidence = blood * ASSUMED_CONFIDENCE if observation.confidence is None else observation.confidence / 255
        weights = _ramp(confidence, CONFIDENCE) * _redness(colour, cells.field) * cells.field
        layers = np.dstack([cv2.GaussianBlur(colour, (3, 3), 0), in_sight, blood]).astype(np.float32)
        while len(self._snapshots) > 1 and time_s - self._snapshots[1].time_s >= COMPARE_S:
            self._snapshots.popleft()
        changing, source = self._compare(layers, weights > 0) if self._snapshots else (True, None)
        self._snapshots.append(_Snapshot(time_s, layers, np.eye(3)))

        occupancy = observation.figures.blood_occupancy or 0
        # Scaled by occupancy, so that pixels which were not measured do not lower it.
        fresh = float(occupancy * weights.sum() / max(blood.sum(), 1))
        interval_s, self._time_s = min(time_s - self._time_s, MAX_INTERVAL_S), time_s
        return Sample(time_s, interval_s, fresh, occupancy, changing, source)

    def _compare(self, layers: np.ndarray, fresh: np.ndarray) -> tuple[bool, np.ndarray | None]:
        """Return whether the fresh blood changed since the oldest snapshot, and the centre of what is new in it."""
        earlier = self._cells.warp(self._snapshots[0].layers, self._snapshots[0].to_now)
        visible, was_blood = earlier[..., 2] > 0.99, earlier[..., 3] > 0.5
        new, old = fresh & visible & ~was_blood, fresh & visible & was_blood
        source = warp_points(mask_points(largest_blob(new)).mean(axis=0), self._cells.to_working) if new.any() else None
        if not old.any():  # a pool that is being uncovered has new cells too, so those say nothing
            return False, source
        tissue = visible & ~was_blood & (layers[..., 2] > 0) & (layers[..., 3] < 0.5)
        now, then = layers[..., :2], earlier[..., :2]
        changed = _differs(now, then) & _differs(now, match_lighting(then, now, tissue))
        return bool(changed[old].mean() >= MIN_CHANGED), source


def _differs(now: np.ndarray, then: np.ndarray) -> np.ndarray:
    """Return the cells with a colour that no neighbouring cell had, which allows for tissue that moved a little."""
    return np.maximum(now - cv2.dilate(then, NEIGHBOURS), cv2.erode(then, NEIGHBOURS) - now).max(axis=2) > NOISE


def _redness(colour: np.ndarray, field: np.ndarray) -> np.ndarray | float:
    """Weight each cell by how bright a red it is, which discounts clots, stains and shadows."""
    red, green = colour[..., 0], colour[..., 1]
    if not has_red(red, green) or not field.any():
        return 1.0
    return _ramp((red - green) / max(float(np.percentile(red[field], 98)), MIN_EXPOSURE), REDNESS)


def _ramp(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.clip((values - limits[0]) / (limits[1] - limits[0]), 0, 1)
