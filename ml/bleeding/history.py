"""The last seconds of blood, kept so that they can be laid over the present picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ml.bleeding.grid import PATCHES, Grid, move
from ml.bleeding.observation import Observation

SNAPSHOT_S = 0.2
HOLD = 3  # snapshots


class Moment(NamedTuple):
    """What held through HOLD snapshots in a row."""

    blood: np.ndarray  # mask: in all of them, if it is the present; in any, if it is the past
    seen: np.ndarray  # mask: in sight in all of them
    red: np.ndarray
    green: np.ndarray


@dataclass
class Snapshot:
    time_s: float
    blood: np.ndarray  # the mean over the frames since the snapshot before
    held: np.ndarray  # the layers of the Moment that it ends, for when that is past
    drift: np.ndarray
    to_now: np.ndarray  # the camera's motion since, on the grid


class History:
    """It takes a snapshot at each observation that has a colour, and forgets all where the camera is lost."""

    now: Moment

    def __init__(self, grid: Grid, memory_s: float) -> None:
        self.grid = grid
        self.snapshots: list[Snapshot] = []
        self._patches = Grid(grid.geometry, PATCHES)
        self._memory_s = memory_s
        self._layers: list[np.ndarray] = []  # blood, in sight, red and green of the last snapshots
        self._frames: list[np.ndarray] = []
        self._motions: list[np.ndarray] = []
        self._moved = np.eye(3)  # since the last frame that had a mask

    def add(self, seen: Observation) -> bool:
        """Says whether it took a snapshot."""
        if seen.camera is None:
            self.snapshots, self._frames, self._motions = [], [], []
        else:
            self._moved = self.grid.motion(seen.camera) @ self._moved
        if seen.blood is None:
            return False
        in_sight = self.grid.in_sight(seen.instrument, 2).astype(np.float32)
        self._frames.append(cv2.merge([self.grid.share(seen.blood), in_sight]))
        self._motions.append(self._moved)
        self._moved = np.eye(3)
        if seen.colour is None or seen.drift is None:
            return False
        total, motion = np.zeros_like(self._frames[0]), np.eye(3)
        for frame, step in zip(self._frames[::-1], self._motions[::-1], strict=True):
            total += self.grid.warp(frame, motion)
            motion = motion @ step
        self._frames, self._motions, mean = [], [], total / len(self._frames)
        self.snapshots = [old for old in self.snapshots if seen.time_s - old.time_s <= self._memory_s]
        for old in self.snapshots:
            old.to_now = motion @ old.to_now

        layers = cv2.merge([mean, cv2.resize(seen.colour.astype(np.float32), self.grid.size)])
        earlier = zip(self._layers[::-1], self.snapshots[::-1], strict=False)
        stack = [layers, *(self.grid.warp(old, snapshot.to_now) for old, snapshot in earlier)]
        self._layers = [*self._layers, layers][1 - HOLD :]
        blood, in_sight, red, green = np.array([cv2.split(one) for one in stack]).swapaxes(0, 1)
        rest = in_sight.min(axis=0), red.mean(axis=0), green.mean(axis=0)
        self.now = _moment(blood.min(axis=0), *rest)
        held, drift = cv2.merge([blood.max(axis=0), *rest]), seen.drift.astype(np.float32)
        self.snapshots.append(Snapshot(seen.time_s, blood[0].copy(), held, drift, np.eye(3)))
        return True

    def then(self, snapshot: Snapshot) -> Moment:
        """The moment that a snapshot ended, laid over the present picture."""
        return _moment(*cv2.split(self.grid.warp(snapshot.held, snapshot.to_now)))

    def drift(self, snapshots: list[Snapshot]) -> np.ndarray:
        """How far the tissue at each pixel has moved on its own in these snapshots, in pixels of the grid."""
        patches, centres = self._patches, move(self._patches.centres, self.grid.from_working)
        to_then = patches.from_working @ self.grid.to_working @ np.linalg.inv([old.to_now for old in snapshots])
        steps = _pick([old.drift for old in snapshots], centres, to_then)
        lengths = np.hypot(*(steps.sum(axis=0) * self.grid.from_working.diagonal()[:2]).T)
        return cv2.resize(lengths.reshape(patches.size[::-1]), self.grid.size)

    def blood_at(self, points: np.ndarray, snapshots: list[Snapshot]) -> np.ndarray:
        """For each snapshot, the blood at these points of the present picture."""
        to_then = np.linalg.inv([old.to_now for old in snapshots])
        return _pick([old.blood for old in snapshots], points, to_then)


def _moment(blood: np.ndarray, in_sight: np.ndarray, red: np.ndarray, green: np.ndarray) -> Moment:
    return Moment(blood > 0.5, in_sight > 0.9, red, green)


def _pick(images: Sequence[np.ndarray], points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Each image's values at the points, moved by its motion."""
    moved = np.einsum("nij,pj->nip", motions[:, :2], np.c_[points, np.ones(len(points))]).round().astype(int)
    height, width = images[0].shape[:2]
    columns, rows = moved[:, 0].clip(0, width - 1), moved[:, 1].clip(0, height - 1)
    return np.array([image[y, x] for image, y, x in zip(images, rows, columns, strict=True)])
