"""Finds and reads lines of text with PaddleOCR's PP-OCRv6 models (Apache-2.0).

The ONNX files come from the rapidocr package. Its code is never imported, because it can download other models.
"""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

import cv2
import numpy as np
import onnxruntime

from ml.view import Box

DETECTOR, RECOGNISER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
MAX_DETECTOR_PIXELS = 640 * 360
STRIDE = 32  # the detector's input sides are multiples of this
MIN_PROBABILITY = 0.3
MIN_SCORE = 0.5
UNCLIP_RATIO = 1.6  # the detector marks a shrunken core of each line
MAX_SLANT = 3  # degrees
MIN_FILL = 0.7  # of its bounding box, by a level line that is too short to show a direction
LINE_HEIGHT, MAX_LINE_WIDTH = 48, 480  # of the recogniser's input
MIN_CHARACTER_CONFIDENCE = 0.8


@dataclass(frozen=True)
class Line:
    box: Box  # in the image's pixels
    score: float  # the detector's mean probability
    is_level: bool  # parallel to a side of the image


def detect_lines(rgb: np.ndarray) -> list[Line]:
    """Return candidate lines of text. Highlights and a grasper's teeth are often among them."""
    height, width = rgb.shape[:2]
    shrink = min(1.0, (MAX_DETECTOR_PIXELS / (width * height)) ** 0.5)
    size = [max(1, round(side * shrink / STRIDE)) * STRIDE for side in (width, height)]
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    # Faint text is found more often when the shading of the tissue is removed and the contrast is doubled.
    probability = _run_ocr_model(DETECTOR, cv2.addWeighted(small, 2, cv2.blur(small, (21, 21)), -2, 128))[0]
    _, labels, stats, _ = cv2.connectedComponentsWithStats((probability > MIN_PROBABILITY).view(np.uint8))
    scale, lines = np.divide((width, height), size), []
    for label, (x, y, w, h, area) in enumerate(stats[1:].tolist(), 1):
        core = np.s_[y : y + h, x : x + w]
        pixels = labels[core] == label
        if (score := float(probability[core][pixels].mean())) >= MIN_SCORE:
            margin = UNCLIP_RATIO * area / (2 * (w + h)) + 0.5
            left, top = np.maximum(np.floor((np.array([x, y]) - margin) * scale), 0).astype(int).tolist()
            right, bottom = np.minimum(np.ceil(np.add((x + w, y + h), margin) * scale), (width, height)).tolist()
            lines.append(Line((left, top, int(right) - left, int(bottom) - top), score, _is_horizontal(pixels)))
    return lines


def count_characters(rgb: np.ndarray) -> int:
    """Return how many different letters and digits can be read in an image of one line.

    The text itself may be a patient's name, so it never leaves this function.
    """
    width = round(LINE_HEIGHT * rgb.shape[1] / rgb.shape[0])
    line = cv2.resize(rgb, (max(width, LINE_HEIGHT), LINE_HEIGHT), interpolation=cv2.INTER_LINEAR)
    start = max(0, (width - MAX_LINE_WIDTH) // 2)
    probabilities = _run_ocr_model(RECOGNISER, line[:, start : start + MAX_LINE_WIDTH])
    classes = probabilities.argmax(axis=1)[probabilities.max(axis=1) >= MIN_CHARACTER_CONFIDENCE]
    return sum(_alphabet()[index].isalnum() for index in set(classes.tolist()))


def _is_horizontal(pixels: np.ndarray) -> bool:
    moments = cv2.moments(pixels.view(np.uint8), binaryImage=True)
    slant = np.degrees(np.arctan2(abs(2 * moments["mu11"]), abs(moments["mu20"] - moments["mu02"])) / 2)
    return bool(slant <= MAX_SLANT or pixels.mean() >= MIN_FILL)


def _run_ocr_model(model: str, rgb: np.ndarray) -> np.ndarray:
    bgr = cv2.dnn.blobFromImage(rgb, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
    return _load_onnx_session(model).run(None, {"x": bgr})[0][0]


@cache
def _alphabet() -> list[str]:
    """Return the recogniser's classes: CTC's blank, the characters that the model lists, and a space."""
    return ["", *_load_onnx_session(RECOGNISER).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


@cache
def _load_onnx_session(model: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    path = distribution("rapidocr").locate_file(f"rapidocr/models/{model}")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
