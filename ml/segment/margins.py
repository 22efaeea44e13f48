"""Cropping of black margins from single images, to match how video is cropped to the field of view."""

import cv2
import numpy as np

from ml.video.field import ABOVE_BORDER, border_level

MIN_KEPT_FRACTION = 0.4  # of each side; a smaller area is a spot of light, not the field of view


def find_content_area(rgb: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns inside the black margins, so that an image is cropped as video is.

    Graphics stay, because one image cannot identify them.
    """
    brightness = cv2.blur(np.maximum.reduce(cv2.split(rgb)), (3, 3))
    lit = brightness > border_level([brightness]) + ABOVE_BORDER
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8))
    if height < MIN_KEPT_FRACTION * rgb.shape[0] or width < MIN_KEPT_FRACTION * rgb.shape[1]:
        return slice(None), slice(None)
    return slice(top, top + height), slice(left, left + width)
