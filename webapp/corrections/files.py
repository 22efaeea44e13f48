"""The pictures of a frame that the API sends. All but the frame itself are drawn when asked for."""

import io

import cv2
import numpy as np
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from PIL import Image

from ml.albums.album import LABELS, PICTURE
from ml.albums.layers import layer, small_picture
from webapp import storage
from webapp.corrections.models import Frame, Masked

FULL = "frame.jpg"
OF_MODEL = "model-"
QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


def encode_picture(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], QUALITY)[1].tobytes()


def names_of(frame: Frame) -> list[str]:
    drawn = frame.correction.masks if frame.correction else ()
    return [FULL, PICTURE, LABELS, *(f"{OF_MODEL}{name}.png" for name in frame.masks), *(f"{n}.png" for n in drawn)]


def of_frame(frame: Frame, name: str) -> bytes:
    """One of `names_of`."""
    if name == FULL:
        return storage.read(frame.path)
    masked = frame if name.startswith(OF_MODEL) else frame.correction or frame
    if name in (PICTURE, LABELS):
        return of_album(frame, masked, name)
    return masked.png(name.removeprefix(OF_MODEL).removesuffix(".png"))


def of_album(frame: Frame, masked: Masked, name: str) -> bytes:
    """Raises KeyError for a name that an album does not have."""
    if name == PICTURE:
        return small_picture(np.asarray(Image.open(io.BytesIO(storage.read(frame.path)))))
    if name == LABELS:
        return layer(masked.labels(), frame.width, frame.height)
    raise KeyError(name)


def as_picture(content: bytes, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(False, name)}
    return HttpResponse(content, content_type="image/png" if name.endswith(".png") else "image/jpeg", headers=headers)
