"""Outlines of masks: curves that stay smooth when enlarged, and key frames with their blood outlined."""

import cv2
import numpy as np

from ml.analysis.report.style import BLOOD_COLOUR
from ml.bleeding.observation import Observation
from ml.datasets.images import to_jpeg

MAX_KEY_FRAME_OFFSET_S = 5.0  # a key frame further than this from a requested time is not shown for it

SMOOTHING = {-3: 1, -2: 3, -1: 5, 0: 6, 1: 5, 2: 3, 3: 1}  # offset along the contour → weight


def encode_outlined_jpeg(observation: Observation, rgb: np.ndarray) -> bytes:
    image = rgb.copy()
    if observation.blood is not None:
        edges, _ = cv2.findContours(observation.blood.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        cv2.drawContours(image, edges, -1, BLOOD_COLOUR, 1, cv2.LINE_AA)
    return to_jpeg(image)


def trace_contours(mask: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Return the points (x, y) of all contours, including holes, and the end index of each contour."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.empty((0, 2), np.float32), []
    steps = np.concatenate(contours).reshape(-1, 2).astype(np.float32).view(np.complex64).ravel()
    lengths = np.array([len(contour) for contour in contours])

    # Every other step is enough for a smooth curve, and halves the cost of drawing it.
    kept = (lengths + 1) // 2
    first, length = np.repeat(lengths.cumsum() - lengths, kept), np.repeat(lengths, kept)
    place = 2 * (np.arange(kept.sum()) - np.repeat(kept.cumsum() - kept, kept))
    around = {offset: steps[first + (place + offset) % length] for offset in SMOOTHING}
    points = np.sum([around[offset] * weight for offset, weight in SMOOTHING.items()], 0) / sum(SMOOTHING.values())

    # OpenCV traces the centres of the outermost pixels, half a pixel inside the true edge.
    heading = around[2] - around[-2]
    points += 0.5j * heading / np.maximum(abs(heading), 1e-6)
    return np.column_stack([points.real, points.imag]), kept.cumsum().tolist()
