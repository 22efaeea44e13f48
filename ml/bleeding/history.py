"""The last seconds of blood, kept so that they can be laid over the present picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.bleeding.grid import Grid
from ml.bleeding.observation import Observation

SNAPSHOT_S = 0.2
BLOOD, SEEN, RED, GREEN = range(4)  # a snapshot's layers


@dataclass
class Snapshot:
    time_s: float
    layers: np.ndarray  # blood and seen are means over the frames since the snapshot before
    to_now: np.ndarray  # the camera's motion since, on the grid


class History:
    """It takes a snapshot at each observation that has a colour, and forgets all where the camera is lost."""

    def __init__(self, grid: Grid, memory_s: float) -> None:
        self.grid = grid
        self.snapshots: list[Snapshot] = []
        self._memory_s = memory_s
        self._frames: list[np.ndarray] = []
        self._motions: list[np.ndarray] = []

    def add(self, seen: Observation) -> bool:
        """Says whether it took a snapshot."""
        if seen.camera is None or seen.blood is None:
            self.snapshots, self._frames, self._motions = [], [], []
        if seen.blood is None:
            return False
        in_sight = self.grid.in_sight(seen.instrument, 2).astype(np.float32)
        self._frames.append(cv2.merge([self.grid.share(seen.blood), in_sight]))
        self._motions.append(np.eye(3) if seen.camera is None else self.grid.motion(seen.camera))
        if seen.colour is None:
            return False
        total, motion = np.zeros_like(self._frames[0]), np.eye(3)
        for frame, step in zip(self._frames[::-1], self._motions[::-1], strict=True):
            total += self.grid.warp(frame, motion)
            motion = motion @ step
        self.snapshots = [old for old in self.snapshots if seen.time_s - old.time_s <= self._memory_s]
        for old in self.snapshots:
            old.to_now = motion @ old.to_now
        colour = cv2.resize(seen.colour.astype(np.float32), self.grid.size)
        self.snapshots.append(Snapshot(seen.time_s, cv2.merge([total / len(self._frames), colour]), np.eye(3)))
        self._frames, self._motions = [], []
        return True

    def aligned(self, snapshots: list[Snapshot]) -> np.ndarray:
        """Layer, snapshot, row, column, in the present picture's coordinates."""
        return np.moveaxis(np.array([self.grid.warp(old.layers, old.to_now) for old in snapshots]), -1, 0)
