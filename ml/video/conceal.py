"""Keeps out of a shown picture what may identify someone: the room, and whatever is burned into the border."""

from collections.abc import Iterable

import cv2
import numpy as np

from ml.video.pictures import Planes
from ml.view import Size

BLACK = (16, 128, 128)
CELLS_DOWN = 6  # a face that fills the view keeps no feature
MARGIN = 3  # chroma pixels left around the field, whose edge is soft


def blur(planes: Iterable[np.ndarray]) -> None:
    for plane in planes:
        height, width = plane.shape
        cells = (max(1, round(CELLS_DOWN * width / height)), CELLS_DOWN)
        coarse = cv2.resize(plane[::4, ::4], cells, interpolation=cv2.INTER_AREA)
        plane[:] = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


class Border:
    """Blacks out all that lies around the field."""

    def __init__(self, field: np.ndarray, size: Size) -> None:
        """`field` is a bool mask of the whole displayed picture, of any size."""
        half = cv2.resize(field.astype(np.uint8), (size[0] // 2, size[1] // 2), interpolation=cv2.INTER_NEAREST_EXACT)
        around = 1 - cv2.dilate(half, np.ones((3, 3), np.uint8), iterations=MARGIN)
        masks = (around.repeat(2, axis=0).repeat(2, axis=1), around, around) if around.any() else ()
        self._fills = [(np.full_like(mask, level), mask) for mask, level in zip(masks, BLACK, strict=False)]

    def clear(self, planes: Planes) -> None:
        for plane, (fill, mask) in zip(planes, self._fills, strict=False):
            cv2.copyTo(fill, mask, plane)
