"""Finds the field: the part of the frame that shows the scope's picture."""

from collections.abc import Sequence

import cv2
import numpy as np

DARKEST_SHARE = 2  # per cent of the frame that gives the border's level
LIGHTEST_BORDER = 20
ABOVE_BORDER = 10
LIT_SHARE = 0.2  # of the samples; a menu or a flare that comes and goes stays out
THICKEST_TEXT = 0.04  # of the frame's height
LEAST_SHARE_OF_FRAME = 0.05
STILL, MOVED = 4, 12  # levels between a pixel's extremes over the samples
REDDISH = 1.15


def find_field(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Takes RGB frames from all over a case, and returns a bool mask of their size.

    A scope's picture is convex, so the hull of what is lit also takes in dark tissue, instruments and pools.
    """
    height, width = samples[0].shape[:2]
    brightness = [np.maximum.reduce(cv2.split(sample)) for sample in samples]
    border = border_level(brightness)
    lit = sum((each > border + ABOVE_BORDER for each in brightness), np.zeros((height, width), np.uint8))
    side = round(THICKEST_TEXT * height) | 1
    often_lit = _without_graphics(lit >= LIT_SHARE * len(samples), samples)
    solid = cv2.morphologyEx(often_lit.astype(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    field = np.zeros((height, width), np.uint8)
    if outlines:
        cv2.fillConvexPoly(field, _hull_of_picture(outlines, samples), 1)
    return field > 0 if field.mean() >= LEAST_SHARE_OF_FRAME else np.ones((height, width), bool)


def border_level(brightness: Sequence[np.ndarray]) -> float:
    """How light the black around the field is in these frames."""
    darkest = np.median([np.percentile(each[::4, ::4], DARKEST_SHARE) for each in brightness])
    return min(LIGHTEST_BORDER, float(darkest))


def _without_graphics(lit: np.ndarray, samples: Sequence[np.ndarray]) -> np.ndarray:
    """A banner or a coloured border stays as it is while the tissue moves. Under a still camera nothing is dropped."""
    change = np.maximum.reduce(cv2.split(np.ptp(samples, axis=0)))
    red, green, blue = cv2.split(np.sum(samples, axis=0, dtype=np.uint16))
    tissue = lit & (red > REDDISH * np.maximum(green, blue))
    if not tissue.any() or np.mean(change[tissue] > MOVED) < 0.8:
        return lit
    return tissue | (lit & (change > STILL))


def _hull_of_picture(outlines: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Of the largest lit part, and of tissue that a dark instrument cuts off from it, but not of panels and logos."""
    largest, *others = sorted(outlines, key=cv2.contourArea, reverse=True)
    tissue = [part for part in others if cv2.contourArea(part) > 0.05 * cv2.contourArea(largest)]
    return cv2.convexHull(np.concatenate([largest, *(part for part in tissue if _is_reddish(part, samples))]))


def _is_reddish(outline: np.ndarray, samples: Sequence[np.ndarray]) -> bool:
    within = np.zeros(samples[0].shape[:2], np.uint8)
    cv2.fillPoly(within, [outline], 1)
    red, green, blue, _ = np.mean([cv2.mean(sample, within) for sample in samples], axis=0)
    return bool(red > REDDISH * max(green, blue))
