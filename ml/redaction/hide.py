"""Applies redactions to images. A box is filled with one colour, so that nothing under it can be recovered."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ml.analysis.report.types import Redaction
from ml.redaction.boxes import Rect, box_to_slices, to_pixels
from ml.redaction.edits import Timeline, box_to_rect
from ml.video.scaling import Planes
from ml.view import Size

BLACK = (16, 128, 128)
FILL_YUV, FILL_RGB = (71, 128, 128), 64  # the same dark grey
CELLS_DOWN = 6  # of a blurred frame: too few to show a face that fills the view
MARGIN = 3  # chroma pixels left around the field, whose edge is soft
FRAME_S = 0.04  # a frame's assumed duration, when only its start is known


def hides_frame(redactions: Iterable[Redaction]) -> bool:
    return any(each.box is None for each in redactions)


def box_mask(redactions: Iterable[Redaction], area: Rect, size: Size) -> np.ndarray:
    """Return the pixels under the redactions' boxes, in an image of `size` that shows `area` of the displayed frame."""
    mask = np.zeros(size[::-1], bool)
    _fill_redacted_boxes(mask, redactions, area, True)
    return mask


def redact_rgb(rgb: np.ndarray, redactions: Sequence[Redaction], area: Rect) -> None:
    """Apply redactions in place to an image that shows `area` of the displayed frame."""
    _fill_redacted_boxes(rgb, redactions, area, FILL_RGB)
    if hides_frame(redactions):
        _blur(rgb.transpose(2, 0, 1))


def redact_crop(rgb: np.ndarray, redactions: Sequence[Redaction], time_s: float, box: Rect) -> np.ndarray:
    """Apply a case's redactions in place to `box` of its frame at `time_s`, and return the mask of what is hidden."""
    active = Timeline(redactions).during(time_s, time_s + FRAME_S)
    redact_rgb(rgb, active, box)
    return box_mask(active, box, (rgb.shape[1], rgb.shape[0])) | hides_frame(active)


class FrameRedactor:
    """Redacts the frames of a video, and blacks out everything outside the field of view."""

    def __init__(self, field: np.ndarray, size: Size, display_size: Size) -> None:
        """`field` is a mask of the whole displayed frame, of any size. `size` is the size of the frames to redact."""
        self._area = (0, 0, *display_size)
        half = cv2.resize(field.astype(np.uint8), (size[0] // 2, size[1] // 2), interpolation=cv2.INTER_NEAREST_EXACT)
        around = 1 - cv2.dilate(half, np.ones((3, 3), np.uint8), iterations=MARGIN)
        masks = (around.repeat(2, axis=0).repeat(2, axis=1), around, around) if around.any() else ()
        self._border = [(np.full_like(mask, level), mask) for mask, level in zip(masks, BLACK, strict=False)]

    def redact(self, planes: Planes, redactions: Sequence[Redaction]) -> None:
        for plane, level in zip(planes, FILL_YUV, strict=True):
            _fill_redacted_boxes(plane, redactions, self._area, level)
        if hides_frame(redactions):
            _blur(planes)
        for plane, (black, mask) in zip(planes, self._border, strict=False):
            cv2.copyTo(black, mask, plane)


def _fill_redacted_boxes(image: np.ndarray, redactions: Iterable[Redaction], area: Rect, value: int) -> None:
    for each in redactions:
        if each.box:
            image[box_to_slices(to_pixels(box_to_rect(each.box), area, (image.shape[1], image.shape[0])))] = value


def _blur(planes: Iterable[np.ndarray]) -> None:
    for plane in planes:
        height, width = plane.shape
        cells = (max(1, round(CELLS_DOWN * width / height)), CELLS_DOWN)
        coarse = cv2.resize(plane[::4, ::4], cells, interpolation=cv2.INTER_AREA)
        plane[:] = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)
