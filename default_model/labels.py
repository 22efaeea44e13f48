"""Supplies the labels that the public datasets lack. All of them are model-labelled."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ml.datasets.sample import IGNORE, Labels

OUTLINES = tomllib.loads(Path(__file__).with_name("blood_outlines.toml").read_text("utf-8"))

OUTLINE_ERROR_PX = 1
SURE_BACKGROUND, SURE_INSTRUMENT = 0.1, 0.9  # probabilities from the starting model
MAX_MISSED_OVERLAP = 0.3  # a predicted instrument with less of its area labelled counts as missed


def blood_label(frame: str, shape: tuple[int, int], given: Labels) -> np.ndarray:
    """Return a frame's blood as 0, 1 or IGNORE. The dataset's own labels, in `given`, override the outlines."""
    outlines = OUTLINES.get(frame, {})
    blood, unsure = (_polygons_to_mask(outlines.get(kind, []), shape) for kind in ("blood", "unsure"))
    unsure |= cv2.dilate(blood.astype(np.uint8), np.ones((2 * OUTLINE_ERROR_PX + 1,) * 2)) > 0
    if "blood" in given:
        blood = given["blood"] == 1
    instrument = given.get("instrument", np.zeros(shape)) == 1
    return np.select([instrument, blood, unsure], [0, 1, IGNORE]).astype(np.uint8)


def instrument_label(probability: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Complete an instrument mask from the starting model's prediction.

    Instruments that the given mask misses are ignored. With no mask, the confident part of the prediction is the label.
    """
    if given is None:
        sure = [probability > SURE_INSTRUMENT, probability < SURE_BACKGROUND]
        return np.select(sure, [1, 0], IGNORE).astype(np.uint8)
    label = given.copy()
    count, components = cv2.connectedComponents((probability > 0.5).astype(np.uint8))
    for number in range(1, count):
        found = components == number
        if probability[found].max() > SURE_INSTRUMENT and (given[found] == 1).mean() < MAX_MISSED_OVERLAP:
            label[found & (given != 1)] = IGNORE
    return label


def _polygons_to_mask(outlines: Sequence[Sequence[int]], shape: tuple[int, int]) -> np.ndarray:
    polygons = [(np.reshape(outline, (-1, 2)) / 1000 * shape[::-1]).astype(np.int32) for outline in outlines]
    return cv2.fillPoly(np.zeros(shape, np.uint8), polygons, 1) > 0
