"""The paper's source: the largest connected part of the blood that is new in the last five frames."""

from functools import reduce

import cv2
import numpy as np

from ml.bleeding.camera import Scene
from ml.bleeding.grid import Grid, largest_part

FRAMES = 5
LEAST_GAIN = 100  # of 255 for a whole pixel
LEAST_REGION = 0.0003  # of the field; a smaller one is the rounding of an edge


class NewBlood:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.forget()

    def forget(self) -> None:
        # Those of the four frames before, as the channels of one picture, which is moved in one step.
        self._gains: np.ndarray = np.zeros((*self._grid.field.shape, FRAMES - 1), np.uint8)

    def source_region(self, before: Scene, after: Scene, motion: np.ndarray) -> np.ndarray | None:
        """Adds a frame. Blood is new only where the frame before showed the same tissue without it."""
        if not after.blood.any():
            self.forget()
            return None
        clear = self._grid.warp((1 - before.blood) * before.in_sight, motion)
        gain = (np.maximum(after.blood + clear - 1, 0) * 255).astype(np.uint8)
        gains = [*cv2.split(self._grid.warp(self._gains, motion)), gain]
        self._gains = cv2.merge(gains[1:])
        region = largest_part((reduce(cv2.add, gains) > LEAST_GAIN) & (after.blood > 0))
        return region if np.count_nonzero(region) >= LEAST_REGION * self._grid.field_area else None
