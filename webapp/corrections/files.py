"""The pictures of a frame that the API sends. All but the frame itself are drawn when asked for."""

import cv2
import numpy as np

from ml.previews.archive import LABELS, THUMBNAIL
from webapp.core import storage
from webapp.corrections.models import Frame
from webapp.datasets.albums import draw_file

FULL = "frame.jpg"
OF_MODEL = "model-"
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def encode_picture(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], QUALITY)[1].tobytes()


def names_of(frame: Frame) -> list[str]:
    drawn = frame.correction.masks if frame.correction else ()
    return [FULL, THUMBNAIL, LABELS, *(f"{OF_MODEL}{name}.png" for name in frame.masks), *(f"{n}.png" for n in drawn)]


def of_frame(frame: Frame, name: str) -> bytes:
    """One of `names_of`."""
    if name == FULL:
        return storage.read(frame.path)
    masked = frame if name.startswith(OF_MODEL) else frame.correction or frame
    if name in (THUMBNAIL, LABELS):
        return draw_file(name, frame.path, masked.labels(), frame.width, frame.height)
    return masked.png(name.removeprefix(OF_MODEL).removesuffix(".png"))
