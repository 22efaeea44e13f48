"""Smooth random fields, for rendering and augmenting."""

import cv2
import numpy as np
from numpy.random import Generator


def noise(rng: Generator, shape: tuple[int, int], cell: float, octaves: int = 1) -> np.ndarray:
    """Return smooth 2D noise with a standard deviation near 1, whose largest features are `cell` pixels wide."""
    total = np.zeros(shape, np.float32)
    for octave in range(octaves):
        grid = [int(side / max(cell / 2.5**octave, 1)) + 2 for side in shape]
        layer = cv2.resize(rng.standard_normal(grid, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
        total += layer * 0.5**octave
    return total
