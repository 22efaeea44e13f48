"""Locates the source as in the paper: the largest component of the blood that is new in five frames."""

from functools import reduce

import cv2
import numpy as np

from ml.bleeding.camera import Scene
from ml.bleeding.grid import Grid, largest_blob

SOURCE_FRAMES = 5
MIN_GAIN = 100  # where 255 is a whole pixel
MIN_REGION_AREA = 0.0003  # of the field; a smaller region is rounding noise at an edge


class SourceLocator:
    """Locates the source as in the paper: the largest component of the blood that is new in five frames."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.reset()

    def reset(self) -> None:
        # The previous four frames' gains, as the channels of one image, so that one warp moves them all.
        self._gains: np.ndarray = np.zeros((*self._grid.field.shape, SOURCE_FRAMES - 1), np.uint8)

    def source_region(self, before: Scene, after: Scene, motion: np.ndarray) -> np.ndarray | None:
        """Add a frame and return the source mask, or None. Blood is new only where clear tissue was visible."""
        if not after.blood.any():
            self.reset()
            return None
        clear = self._grid.warp((1 - before.blood) * before.in_sight, motion)
        gain = (np.maximum(after.blood + clear - 1, 0) * 255).astype(np.uint8)
        gains = [*cv2.split(self._grid.warp(self._gains, motion)), gain]
        self._gains = cv2.merge(gains[1:])
        region = largest_blob((reduce(cv2.add, gains) > MIN_GAIN) & (after.blood > 0))
        return region if np.count_nonzero(region) >= MIN_REGION_AREA * self._grid.field_area else None
