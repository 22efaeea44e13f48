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


def find_field(samples: Sequence[np.ndarray]) -> np.ndarray:
    """Takes RGB frames from all over a case, and returns a bool mask of their size.

    A scope's picture is convex, so the hull of what is lit also takes in dark tissue, instruments and pools.
    """
    height, width = samples[0].shape[:2]
    brightness = [np.maximum.reduce(cv2.split(sample)) for sample in samples]
    border = min(LIGHTEST_BORDER, np.median([np.percentile(each[::4, ::4], DARKEST_SHARE) for each in brightness]))
    lit = sum((each > border + ABOVE_BORDER for each in brightness), np.zeros((height, width), np.uint8))
    side = round(THICKEST_TEXT * height) | 1
    often_lit = (lit >= LIT_SHARE * len(samples)).astype(np.uint8)
    solid = cv2.morphologyEx(often_lit, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    field = np.zeros((height, width), np.uint8)
    if outlines:
        cv2.fillConvexPoly(field, _hull_of_picture(outlines, samples), 1)
    return field > 0 if field.mean() >= LEAST_SHARE_OF_FRAME else np.ones((height, width), bool)


def _hull_of_picture(outlines: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Of the largest lit part, and of tissue that a dark instrument cuts off from it, but not of panels and logos."""
    largest, *others = sorted(outlines, key=cv2.contourArea, reverse=True)
    tissue = [part for part in others if cv2.contourArea(part) > 0.05 * cv2.contourArea(largest)]
    return cv2.convexHull(np.concatenate([largest, *(part for part in tissue if _is_reddish(part, samples))]))


def _is_reddish(outline: np.ndarray, samples: Sequence[np.ndarray]) -> bool:
    within = np.zeros(samples[0].shape[:2], np.uint8)
    cv2.fillPoly(within, [outline], 1)
    red, green, blue, _ = np.mean([cv2.mean(sample, within) for sample in samples], axis=0)
    return bool(red > 1.15 * max(green, blue))
