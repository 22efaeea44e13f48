"""Real frames: the backgrounds of renders, and what the CycleGAN imitates."""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.datasets.images import to_jpeg

LINES, ASPECT = 540, 16 / 9
BORDER_LEVEL = 32  # a scope's black border is darker than this in every channel


@dataclass(frozen=True)
class RealFrame:
    """A real frame and its instrument probabilities, stored compressed so that thousands fit in memory."""

    case: str
    jpeg: np.ndarray
    png: np.ndarray

    @classmethod
    def from_arrays(cls, case: str, rgb: np.ndarray, instrument: np.ndarray, lines: int = LINES) -> "RealFrame":
        """Compress a frame, scaled down to the pixels of a `lines`-line video. `instrument` may be of any size."""
        height, width, _ = rgb.shape
        scale = min(1.0, lines * (ASPECT / (height * width)) ** 0.5)
        size = (round(width * scale), round(height * scale))
        jpeg = to_jpeg(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), quality=96)
        mask = cv2.resize((instrument * 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
        return cls(case, np.frombuffer(jpeg, np.uint8), cv2.imencode(".png", mask)[1])

    def rgb(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB))

    def instrument(self, above: float) -> np.ndarray:
        """Return a uint8 mask that is 1 where the instrument probability exceeds `above`."""
        return (np.asarray(cv2.imdecode(self.png, cv2.IMREAD_GRAYSCALE)) > above * 255).astype(np.uint8)


def well_lit_mask(rgb: np.ndarray) -> np.ndarray:
    """Return a uint8 mask of the well-lit area. Unlike the field of view, it excludes dark edges."""
    dark = cv2.inRange(rgb, np.zeros(3), np.full(3, BORDER_LEVEL, float))
    lit = cv2.morphologyEx(1 - dark // 255, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    field = np.zeros_like(lit)
    if outlines := cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(field, cv2.convexHull(np.vstack(outlines)), 1)
    return field
