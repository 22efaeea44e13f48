"""Steadies a model's probabilities from frame to frame."""

import cv2
import numpy as np

from ml.classes import ClassName

MEMORY = 0.65  # the share of the past that is kept where the picture stands still
FULL_CHANGE = 20  # levels, in the channel that changed most: from here on nothing is kept
LONGEST_INTERVAL_S = 0.1
SETTLES_S = 1.5  # after this, what came before bears on no pixel
CELL = 4

Maps = dict[ClassName, np.ndarray]


class Steadier:
    """Averages only where the picture did not change, so that a moving instrument or a gush leaves no trail."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray, Maps] | None = None

    def __call__(self, time_s: float, rgb: np.ndarray, maps: Maps) -> Maps:
        height, width = rgb.shape[:2]
        coarse = cv2.resize(rgb, (width // CELL, height // CELL), interpolation=cv2.INTER_LINEAR)
        if self._last and time_s - self._last[0] <= LONGEST_INTERVAL_S:
            _, before, past = self._last
            change = cv2.blur(np.maximum.reduce(cv2.split(cv2.absdiff(coarse, before))).astype(np.float32), (3, 3))
            kept = cv2.resize(MEMORY * np.maximum(1 - change / FULL_CHANGE, 0), (width, height))
            maps = {name: now + kept * (past[name] - now) for name, now in maps.items()}
        self._last = time_s, coarse, maps
        return maps
