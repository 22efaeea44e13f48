"""GridMask (Chen et al., 2020): hides evenly spaced squares of an image, and keeps its labels."""

import math

import numpy as np


def grid(height: int, width: int, r: float, d: float, dx: float, dy: float, degrees: float = 0) -> np.ndarray:
    """Return a float32 mask that is 1 where a pixel is kept and 0 where it is hidden.

    Units of side `d` pixels tile the image from (dx, dy), rotated about its centre. Each keeps a band of `r` × `d`
    along its top and left and hides the remaining square, so 2r − r² of the image is kept.
    """
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x = np.arange(width, dtype=np.float32)[None, :] + 0.5 - width / 2
    y = np.arange(height, dtype=np.float32)[:, None] + 0.5 - height / 2
    across = (x * cos - y * sin + width / 2 - dx) % d
    down = (x * sin + y * cos + height / 2 - dy) % d
    return ((across < r * d) | (down < r * d)).astype(np.float32)


def random_grid(
    rng: np.random.Generator, height: int, width: int, r: float = 0.6, d: tuple[float, float] = (0.2, 0.6)
) -> np.ndarray:
    """Return a grid of random size, shift and angle. `d` is the range of a unit's side over the shorter side."""
    unit = rng.uniform(*d) * min(height, width)
    return grid(height, width, r, unit, rng.uniform(0, unit), rng.uniform(0, unit), rng.uniform(0, 360))
