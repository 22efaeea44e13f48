"""Keeps snapshots of recent blood masks, and aligns them with the current frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ml.bleeding.grid import PATCHES, Grid, warp_points
from ml.bleeding.observation import Observation

SNAPSHOT_S = 0.2
HOLD = 3  # snapshots


class Moment(NamedTuple):
    """The state over HOLD consecutive snapshots."""

    blood: np.ndarray  # mask: blood in all snapshots (for the present) or in any snapshot (for the past)
    visible: np.ndarray  # mask: visible in all snapshots
    red: np.ndarray
    green: np.ndarray


@dataclass
class Snapshot:
    time_s: float
    blood: np.ndarray  # mean over the frames since the previous snapshot
    moment_layers: np.ndarray  # layers of the past Moment that ends at this snapshot
    drift: np.ndarray
    to_now: np.ndarray  # camera motion since the snapshot, in grid pixels


class History:
    """Takes a snapshot at each observation that has cell colours. Resets when camera motion is unknown."""

    now: Moment

    def __init__(self, grid: Grid, memory_s: float) -> None:
        self.grid = grid
        self.snapshots: list[Snapshot] = []
        self._patches = Grid(grid.geometry, PATCHES)
        self._memory_s = memory_s
        self._layers: list[np.ndarray] = []  # blood, in sight, red and green of the last snapshots
        self._frames: list[np.ndarray] = []
        self._motions: list[np.ndarray] = []
        self._moved = np.eye(3)  # camera motion since the last frame with a mask

    def add(self, observation: Observation) -> bool:
        """Add the next observation, and return whether a snapshot was taken."""
        if observation.camera is None:
            self.snapshots, self._frames, self._motions = [], [], []
        else:
            self._moved = self.grid.motion(observation.camera) @ self._moved
        if observation.blood is None:
            return False
        in_sight = self.grid.in_sight(observation.instrument, 2).astype(np.float32)
        self._frames.append(cv2.merge([self.grid.coverage(observation.blood), in_sight]))
        self._motions.append(self._moved)
        self._moved = np.eye(3)
        if observation.colour is None or observation.drift is None:
            return False
        total, motion = np.zeros_like(self._frames[0]), np.eye(3)
        for frame, step in zip(self._frames[::-1], self._motions[::-1], strict=True):
            total += self.grid.warp(frame, motion)
            motion = motion @ step
        self._frames, self._motions, mean = [], [], total / len(self._frames)
        self.snapshots = [old for old in self.snapshots if observation.time_s - old.time_s <= self._memory_s]
        for old in self.snapshots:
            old.to_now = motion @ old.to_now

        layers = cv2.merge([mean, cv2.resize(observation.colour.astype(np.float32), self.grid.size)])
        earlier = zip(self._layers[::-1], self.snapshots[::-1], strict=False)
        stack = [layers, *(self.grid.warp(old, snapshot.to_now) for old, snapshot in earlier)]
        self._layers = [*self._layers, layers][1 - HOLD :]
        blood, in_sight, red, green = np.array([cv2.split(one) for one in stack]).swapaxes(0, 1)
        rest = in_sight.min(axis=0), red.mean(axis=0), green.mean(axis=0)
        self.now = _threshold_moment(blood.min(axis=0), *rest)
        moment_layers, drift = cv2.merge([blood.max(axis=0), *rest]), observation.drift.astype(np.float32)
        self.snapshots.append(Snapshot(observation.time_s, blood[0].copy(), moment_layers, drift, np.eye(3)))
        return True

    def moment_at(self, snapshot: Snapshot) -> Moment:
        """Return the Moment that ends at a snapshot, aligned with the current frame."""
        return _threshold_moment(*cv2.split(self.grid.warp(snapshot.moment_layers, snapshot.to_now)))

    def drift(self, snapshots: list[Snapshot]) -> np.ndarray:
        """Return how far the tissue itself moved at each pixel during the snapshots, in grid pixels."""
        patches, centres = self._patches, warp_points(self._patches.centres, self.grid.from_working)
        to_then = patches.from_working @ self.grid.to_working @ np.linalg.inv([old.to_now for old in snapshots])
        steps = _sample_images([old.drift for old in snapshots], centres, to_then)
        lengths = np.hypot(*(steps.sum(axis=0) * self.grid.from_working.diagonal()[:2]).T)
        return cv2.resize(lengths.reshape(patches.size[::-1]), self.grid.size)

    def blood_at(self, points: np.ndarray, snapshots: list[Snapshot]) -> np.ndarray:
        """Return the blood in each snapshot at the given points of the current frame."""
        to_then = np.linalg.inv([old.to_now for old in snapshots])
        return _sample_images([old.blood for old in snapshots], points, to_then)


def _threshold_moment(blood: np.ndarray, in_sight: np.ndarray, red: np.ndarray, green: np.ndarray) -> Moment:
    return Moment(blood > 0.5, in_sight > 0.9, red, green)


def _sample_images(images: Sequence[np.ndarray], points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Sample each image at the points, after transforming them by that image's motion matrix."""
    moved = np.einsum("nij,pj->nip", motions[:, :2], np.c_[points, np.ones(len(points))]).round().astype(int)
    height, width = images[0].shape[:2]
    columns, rows = moved[:, 0].clip(0, width - 1), moved[:, 1].clip(0, height - 1)
    return np.array([image[y, x] for image, y, x in zip(images, rows, columns, strict=True)])
