"""Draws directly on the planes of a YUV 4:2:0 frame, which avoids two colour conversions."""

from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ml.analysis.report import style
from ml.analysis.report.style import Colour
from ml.video.scaling import Planes
from ml.view import Box

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
SHIFT = 4  # OpenCV takes fractions of a pixel as fixed-point numbers


@cache
def to_yuv(colour: Colour) -> tuple[float, float, float]:
    red, green, blue = (channel / 255 for channel in colour)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    return 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748


class Paths:
    """Polylines in frame pixels, converted to fixed point for the luma and the chroma planes."""

    def __init__(self, points: np.ndarray | Sequence[tuple[float, float]], ends: Sequence[int] | None = None) -> None:
        """Split `points` into several polylines at the indices in `ends`."""
        points = np.asarray(points)
        ends = [len(points)] if ends is None else ends
        luma = (points * 2**SHIFT).astype(np.int32)
        chroma = (luma - 2**SHIFT // 2) // 2
        cuts = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.luma, self.chroma = [luma[cut] for cut in cuts], [chroma[cut] for cut in cuts]


def draw_paths(planes: Planes, paths: Paths, colour: Colour, closed: bool = False, weight: int = 1) -> None:
    luma, *chromas = to_yuv(colour)
    cv2.polylines(planes[0], paths.luma, closed, (luma,), weight, cv2.LINE_AA, SHIFT)
    for plane, level in zip(planes[1:], chromas, strict=True):
        cv2.polylines(plane, paths.chroma, closed, (level,), max(1, weight // 2), cv2.LINE_AA, SHIFT)


def tint_region(planes: Planes, paths: Paths, colour: Colour, strength: float) -> None:
    """Blend the chroma inside closed paths towards `colour`. Luma is unchanged, so detail stays visible."""
    left, top, width, height = cv2.boundingRect(np.concatenate(paths.chroma) >> SHIFT)
    right, bottom, left, top = left + width + 1, top + height + 1, max(left, 0), max(top, 0)
    patches = [plane[top:bottom, left:right] for plane in planes[1:]]
    if not patches[0].size:
        return
    inside = np.zeros(patches[0].shape, np.uint8)
    corner = np.array([left << SHIFT, top << SHIFT], np.int32)
    cv2.fillPoly(inside, [path - corner for path in paths.chroma], (255,), cv2.LINE_8, SHIFT)
    for patch, level in zip(patches, to_yuv(colour)[1:], strict=True):
        cv2.copyTo(_blend(patch, level, strength), inside, patch)


def blend_box(planes: Planes, box: Box, colour: Colour, strength: float) -> None:
    """Blend `colour` over a box whose coordinates and size are even."""
    for plane, level, step in zip(planes, to_yuv(colour), (1, 2, 2), strict=True):
        left, top, width, height = (number // step for number in box)
        patch = plane[top : top + height, left : left + width]
        if patch.size:
            patch[:] = _blend(patch, level, strength)


def draw_text(planes: Planes, text: str, left: int, top: int, size: int) -> None:
    """Draw white text, for use on a dark background. Text beyond the frame is clipped."""
    letters = render_text(text, size)
    patch = planes[0][top : top + letters.shape[0], left : left + letters.shape[1]]
    np.maximum(patch, letters[: patch.shape[0], : patch.shape[1]], out=patch)


@lru_cache(maxsize=512)
def render_text(text: str, size: int) -> np.ndarray:
    """Return a luma image of the text in white."""
    font = _font(size)
    image = Image.new("L", (int(font.getlength(text)) + 1, sum(font.getmetrics())))
    ImageDraw.Draw(image).text((0, 0), text, round(to_yuv(WHITE)[0]), font)
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(style.BOLD_FONT, size, layout_engine=ImageFont.Layout.BASIC)


def _blend(patch: np.ndarray, level: float, strength: float) -> np.ndarray:
    return cv2.convertScaleAbs(patch, alpha=1 - strength, beta=level * strength)
