"""Detection of the field of view: the part of the frame that shows the endoscope's image."""

from collections.abc import Sequence

import cv2
import numpy as np

MIN_KEPT_FRACTION = 0.4  # of each side; a smaller area is a spot of light, not the field of view

BORDER_PERCENTILE = 2  # the brightness percentile that gives the border's level
MAX_BORDER_LEVEL = 20
ABOVE_BORDER = 10
MIN_LIT_FRACTION = 0.2  # of the samples; a menu or a flare that comes and goes stays out
MAX_TEXT_THICKNESS = 0.04  # of the frame's height
MIN_FRAME_FRACTION = 0.05
STILL, MOVED = 4, 12  # a pixel's range of values over the samples
REDDISH = 1.15
MIN_CHANGE = 0.1  # of the field; smaller changes in size are ignored
SHARP_STEP = 20  # levels above the border, just inside the edge of the field
MIN_BLACK = 0.8  # of what lies just outside it; a panel may touch it
MIN_FIT = 0.95  # of the circle or rectangle around the field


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


def find_field(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return a bool mask of the field at its largest, given RGB frames from all over a case."""
    field = _usual_field(samples)
    if larger := [sample for sample in samples if _shows_tissue_around(sample, field)]:
        outline = cv2.convexHull(cv2.findNonZero((field | _usual_field(larger)).view(np.uint8)))
        field = cv2.fillConvexPoly(np.zeros(field.shape, np.uint8), outline, 1) > 0
    return field


class FieldTracker:
    """Tracks the field of view when the video system shows it smaller than usual, with black around it."""

    def __init__(self, field: np.ndarray) -> None:
        self._whole = self._current = field
        self._ring: np.ndarray | None = None  # just outside a reduced field

    def update(self, rgb: np.ndarray) -> np.ndarray:
        """Return a mask of the field of view in this frame."""
        brightness = np.maximum.reduce(cv2.split(rgb))
        if self._ring is not None and np.mean(brightness[self._ring] <= MAX_BORDER_LEVEL) < MIN_BLACK - 0.1:
            self._current, self._ring = self._whole, None
        sampled = brightness[::4, ::4][self._current[::4, ::4]]
        if len(black := sampled[sampled <= MAX_BORDER_LEVEL]) > MIN_CHANGE * len(sampled):
            border = float(np.median(black))
            lit = (brightness > border + STILL) & self._current
            for part in (lit, lit & (rgb[..., 0] > rgb[..., 2])):  # the second leaves out a grey panel that touches it
                if (shape := _regular_shape(part, rgb)) is not None and self._adopt(shape, brightness, border):
                    break
        return self._current

    def _adopt(self, shape: np.ndarray, brightness: np.ndarray, border: float) -> bool:
        """Use `shape` as the field of view if it is clearly smaller and has a sharp edge, unlike a shadow."""
        shape &= self._current
        area = np.count_nonzero(shape)
        if not MIN_FRAME_FRACTION * shape.size <= area <= (1 - MIN_CHANGE) * np.count_nonzero(self._current):
            return False
        near, far = np.ones((5, 5), np.uint8), np.ones((9, 9), np.uint8)
        ring = (cv2.dilate(shape, far) > cv2.dilate(shape, near)) & self._current
        beside_ring = cv2.dilate(ring.view(np.uint8), far, iterations=2) > 0
        if not (rim := (cv2.erode(shape, near) > cv2.erode(shape, far)) & beside_ring).any():
            return False
        if np.mean(brightness[ring] <= border + STILL) < MIN_BLACK or np.median(brightness[rim]) < border + SHARP_STEP:
            return False
        self._current, self._ring = shape > 0, ring
        return True


def _regular_shape(lit: np.ndarray, rgb: np.ndarray) -> np.ndarray | None:
    """Return the rectangle or cropped circle that the lit area fills, as a uint8 mask, or None."""
    if not (outlines := _solid_outlines(lit)):
        return None
    hull = _field_hull(outlines, [rgb])
    (x, y), radius = cv2.minEnclosingCircle(hull)
    left, top, width, height = cv2.boundingRect(hull)
    shape = np.zeros(lit.shape, np.uint8)
    cv2.circle(shape[top : top + height, left : left + width], (round(x) - left, round(y) - top), round(radius), 1, -1)
    return shape if cv2.contourArea(hull) + width + height >= MIN_FIT * np.count_nonzero(shape) else None


def _shows_tissue_around(sample: np.ndarray, field: np.ndarray) -> bool:
    """Return whether the frame shows much tissue outside `field`."""
    red, green, blue = cv2.split(sample)
    tissue = (red > MAX_BORDER_LEVEL + 2 * SHARP_STEP) & (red > REDDISH * np.maximum(green, blue))
    return bool(np.count_nonzero(tissue & ~field) > MIN_CHANGE * np.count_nonzero(field))


def _usual_field(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return a mask of the area that is lit in many samples, without text and panels.

    The field of view is convex, so the hull of the lit area also includes dark tissue, instruments and pools.
    """
    height, width = samples[0].shape[:2]
    brightness = [np.maximum.reduce(cv2.split(sample)) for sample in samples]
    border = border_level(brightness)
    lit = sum((each > border + ABOVE_BORDER for each in brightness), np.zeros((height, width), np.uint8))
    outlines = _solid_outlines(_remove_graphics(lit >= MIN_LIT_FRACTION * len(samples), samples))
    field = np.zeros((height, width), np.uint8)
    if outlines:
        cv2.fillConvexPoly(field, _field_hull(outlines, samples), 1)
    return field > 0 if field.mean() >= MIN_FRAME_FRACTION else np.ones((height, width), bool)


def border_level(brightness: Sequence[np.ndarray]) -> float:
    """Return the brightness of the black border around the field of view."""
    darkest = np.median([np.percentile(each[::4, ::4], BORDER_PERCENTILE) for each in brightness])
    return min(MAX_BORDER_LEVEL, float(darkest))


def _solid_outlines(lit: np.ndarray) -> Sequence[np.ndarray]:
    """Return the outlines of the lit areas that are thicker than text."""
    side = round(MAX_TEXT_THICKNESS * len(lit)) | 1
    solid = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _remove_graphics(lit: np.ndarray, samples: Sequence[np.ndarray]) -> np.ndarray:
    """Remove from `lit` the graphics that stay constant while tissue moves. With a still camera, keep all."""
    change = np.maximum.reduce(cv2.split(np.ptp(samples, axis=0)))
    red, green, blue = cv2.split(np.sum(samples, axis=0, dtype=np.uint16))
    tissue = lit & (red > REDDISH * np.maximum(green, blue))
    if not tissue.any() or np.mean(change[tissue] > MOVED) < 0.8:
        return lit
    return tissue | (lit & (change > STILL))


def _field_hull(outlines: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return the hull of the largest lit area and of tissue cut off by a dark instrument, without panels or logos."""
    largest, *others = sorted(outlines, key=cv2.contourArea, reverse=True)
    tissue = [part for part in others if cv2.contourArea(part) > 0.05 * cv2.contourArea(largest)]
    return cv2.convexHull(np.concatenate([largest, *(part for part in tissue if _is_reddish(part, samples))]))


def _is_reddish(outline: np.ndarray, samples: Sequence[np.ndarray]) -> bool:
    within = np.zeros(samples[0].shape[:2], np.uint8)
    cv2.fillPoly(within, [outline], 1)
    red, green, blue, _ = np.mean([cv2.mean(sample, within) for sample in samples], axis=0)
    return bool(red > REDDISH * max(green, blue))
