"""Smooth random fields."""

import cv2
import numpy as np
from numpy.random import Generator


def clouds(rng: Generator, shape: tuple[int, ...], size: float, octaves: int = 1) -> np.ndarray:
    """Blotches about `size` pixels wide, with finer ones on top; mean 0 and deviation about 1."""
    height, width = shape[:2]
    field = np.zeros((height, width), np.float32)
    for octave in range(octaves):
        cells = (int(side * 2**octave / size) + 2 for side in (height, width))
        coarse = rng.standard_normal(tuple(cells), np.float32)
        field += 0.55**octave * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return field
