"""A kept frame as a JPEG."""

import cv2
import numpy as np

from ml.analysis.report.style import BLOOD_MARK
from ml.bleeding.observation import Observation
from ml.datasets.images import to_jpeg

SAME_MOMENT_S = 5.0  # a kept frame that is further from a moment does not stand for it


def outlined(seen: Observation, rgb: np.ndarray) -> bytes:
    picture = rgb.copy()
    if seen.blood is not None:
        edges, _ = cv2.findContours(seen.blood.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_TC89_KCOS)
        cv2.drawContours(picture, edges, -1, BLOOD_MARK, 1, cv2.LINE_AA)
    return to_jpeg(picture)
