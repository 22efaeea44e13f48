"""A video is cut to the scope's field before a network sees it. A single picture is cut to match."""

import cv2
import numpy as np

from ml.video.field import ABOVE_BORDER, border_level

LEAST_KEPT = 0.4  # of each side. Less is a spot of light in a dark view, not a field within a border


def within_margins(rgb: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns inside the black margins. One picture cannot tell graphics from tissue, so all lit stays."""
    brightness = cv2.blur(np.maximum.reduce(cv2.split(rgb)), (3, 3))
    lit = brightness > border_level([brightness]) + ABOVE_BORDER
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
    if height < LEAST_KEPT * rgb.shape[0] or width < LEAST_KEPT * rgb.shape[1]:
        return slice(None), slice(None)
    return slice(top, top + height), slice(left, left + width)
