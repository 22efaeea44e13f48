"""The images of a correction frame. Only the frame itself is stored: the others are drawn on request."""

import cv2
import numpy as np

from ml.previews.archive import LABELS, THUMBNAIL
from webapp.core import storage
from webapp.corrections.models import Frame
from webapp.datasets.previews import draw_preview_file

FULL_FRAME = "frame.jpg"
MODEL_PREFIX = "model-"
JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def encode_picture(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], JPEG_OPTIONS)[1].tobytes()


def file_names(frame: Frame) -> list[str]:
    drawn = frame.correction.masks if frame.correction else ()
    masks = [*(MODEL_PREFIX + name for name in frame.masks), *drawn]
    return [FULL_FRAME, THUMBNAIL, LABELS, *(f"{name}.png" for name in masks)]


def read_file(frame: Frame, name: str) -> bytes:
    """Return the content of one of the frame's `file_names`."""
    if name == FULL_FRAME:
        return storage.read(frame.path)
    masked = frame if name.startswith(MODEL_PREFIX) else frame.correction or frame
    if name in (THUMBNAIL, LABELS):
        return draw_preview_file(name, frame.path, masked.labels(), frame.width, frame.height)
    return masked.png(name.removeprefix(MODEL_PREFIX).removesuffix(".png"))
