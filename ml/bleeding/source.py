"""The paper's source: the largest connected part of the blood that is new in the last five frames."""

import numpy as np

from ml.bleeding.camera import Scene
from ml.bleeding.grid import Grid, largest_part

FRAMES = 5
LEAST_REGION = 0.0003  # of the field; a smaller one is the rounding of an edge


class NewBlood:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._gains: list[np.ndarray] = []

    def forget(self) -> None:
        self._gains = []

    def source_region(self, before: Scene, after: Scene, motion: np.ndarray) -> np.ndarray | None:
        """Adds a frame. Blood is new only where the frame before showed the same tissue without it."""
        if not after.blood.any():
            self.forget()
            return None
        clear = self._grid.warp((1 - before.blood) * before.in_sight, motion)
        self._gains = [self._grid.warp(gain, motion) for gain in self._gains[1 - FRAMES :]]
        self._gains.append(np.maximum(after.blood + clear - 1, 0))
        region = largest_part(np.sum(self._gains, axis=0) * (after.blood > 0) > 0.4)
        return region if np.count_nonzero(region) >= LEAST_REGION * self._grid.field_area else None
