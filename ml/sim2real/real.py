"""Real frames: the backgrounds of renders, and what the CycleGAN imitates."""

from dataclasses import dataclass

import cv2
import numpy as np

LINES, ASPECT = 540, 16 / 9
BORDER_LEVEL = 32  # a scope's black border is darker than this in every channel


@dataclass(frozen=True)
class RealFrame:
    """Kept compressed, so that thousands fit in memory."""

    case: str
    jpeg: np.ndarray
    png: np.ndarray

    @classmethod
    def of(cls, case: str, rgb: np.ndarray, instrument: np.ndarray, lines: int = LINES) -> "RealFrame":
        """`instrument` is each pixel's probability, at any size. It keeps as many pixels as a video of `lines` has."""
        height, width, _ = rgb.shape
        scale = min(1.0, lines * (ASPECT / (height * width)) ** 0.5)
        size = (round(width * scale), round(height * scale))
        rgb, mask = (
            cv2.resize(a, size, interpolation=cv2.INTER_AREA) for a in (rgb, (instrument * 255).astype(np.uint8))
        )
        return cls(
            case, cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 96])[1], cv2.imencode(".png", mask)[1]
        )

    def rgb(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB))

    def instrument(self, above: float) -> np.ndarray:
        """uint8: 1 where the probability is above this, else 0."""
        return (np.asarray(cv2.imdecode(self.png, cv2.IMREAD_GRAYSCALE)) > above * 255).astype(np.uint8)


def well_lit(rgb: np.ndarray) -> np.ndarray:
    """uint8, 0 or 1. Stricter than the scope's field, which keeps dark edges that are of no use as tissue."""
    dark = cv2.inRange(rgb, np.zeros(3), np.full(3, BORDER_LEVEL, float))
    lit = cv2.morphologyEx(1 - dark // 255, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    field = np.zeros_like(lit)
    if outlines := cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        cv2.fillConvexPoly(field, cv2.convexHull(np.vstack(outlines)), 1)
    return field
