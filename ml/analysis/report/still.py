"""Encodes a key frame as a JPEG with its blood outlined."""

import cv2
import numpy as np

from ml.analysis.report.style import BLOOD_COLOUR
from ml.bleeding.observation import Observation
from ml.datasets.images import to_jpeg

MAX_KEY_FRAME_OFFSET_S = 5.0  # a key frame further than this from a requested time is not shown for it


def encode_outlined_jpeg(observation: Observation, rgb: np.ndarray) -> bytes:
    image = rgb.copy()
    if observation.blood is not None:
        edges, _ = cv2.findContours(observation.blood.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        cv2.drawContours(image, edges, -1, BLOOD_COLOUR, 1, cv2.LINE_AA)
    return to_jpeg(image)
