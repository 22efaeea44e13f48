"""Thumbnails, and transparent PNG layers that show masks over them."""

import io
from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image

from ml.analysis.report.style import MASK_COLOURS
from ml.classes import ClassName
from ml.datasets.images import to_jpeg
from ml.datasets.sample import IGNORE
from ml.view import Size

MAX_SIDE = 640
TRANSPARENT, IGNORED = (0, 0, 0, 0), (160, 160, 160, 150)
FILL, OUTLINE = 70, 255  # opacity


def thumbnail_size(width: int, height: int) -> Size:
    scale = min(1, MAX_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def encode_thumbnail(rgb: np.ndarray) -> bytes:
    small = cv2.resize(rgb, thumbnail_size(rgb.shape[1], rgb.shape[0]), interpolation=cv2.INTER_AREA)
    return to_jpeg(small, 80)


def draw_mask_layer(masks: Mapping[ClassName, np.ndarray], width: int, height: int) -> bytes:
    """Draw the masks of a `width` by `height` image as a transparent PNG of its thumbnail's size."""
    size = thumbnail_size(width, height)
    planes = {
        name: cv2.resize(masks[name].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for name in MASK_COLOURS
        if name in masks
    }
    palette, indices = [TRANSPARENT, IGNORED], np.zeros(size[::-1], np.uint8)
    for plane in planes.values():
        indices[plane == IGNORE] = palette.index(IGNORED)
    for name, plane in planes.items():
        mask = (plane == 1).astype(np.uint8)
        for where, opacity in ((mask, OUTLINE), (cv2.erode(mask, np.ones((5, 5), np.uint8)), FILL)):
            indices[where > 0] = len(palette)
            palette.append((*MASK_COLOURS[name], opacity))
    drawn = Image.fromarray(indices)
    drawn.putpalette([channel for colour in palette for channel in colour], "RGBA")
    drawn.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
