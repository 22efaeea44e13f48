"""The preview archive: a zip with `index.json` and, for each frame, a thumbnail and transparent mask layers."""

import io
import zipfile
from collections.abc import Mapping
from typing import IO

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, TypeAdapter

from ml.analysis.report.style import MASK_COLOURS
from ml.classes import ClassName
from ml.datasets.images import to_jpeg
from ml.datasets.sample import IGNORE, Split
from ml.view import Size

MAX_SIDE = 640
TRANSPARENT, IGNORED = (0, 0, 0, 0), (160, 160, 160, 150)
FILL, OUTLINE = 70, 255  # opacity

FILE, INDEX = "album.zip", "index.json"
THUMBNAIL, LABELS = "picture.jpg", "labels.png"


def thumbnail_size(width: int, height: int) -> Size:
    scale = min(1, MAX_SIDE / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def encode_thumbnail(rgb: np.ndarray) -> bytes:
    small = cv2.resize(rgb, thumbnail_size(rgb.shape[1], rgb.shape[0]), interpolation=cv2.INTER_AREA)
    return to_jpeg(small, 80)


def draw_mask_layer(masks: Mapping[ClassName, np.ndarray], width: int, height: int) -> bytes:
    """Draw the masks of a `width` by `height` image as a transparent PNG of its thumbnail's size."""
    size = thumbnail_size(width, height)
    planes = {
        name: cv2.resize(masks[name].astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for name in MASK_COLOURS
        if name in masks
    }
    palette, indices = [TRANSPARENT, IGNORED], np.zeros(size[::-1], np.uint8)
    for plane in planes.values():
        indices[plane == IGNORE] = palette.index(IGNORED)
    for name, plane in planes.items():
        mask = (plane == 1).astype(np.uint8)
        for where, opacity in ((mask, OUTLINE), (cv2.erode(mask, np.ones((5, 5), np.uint8)), FILL)):
            indices[where > 0] = len(palette)
            palette.append((*MASK_COLOURS[name], opacity))
    drawn = Image.fromarray(indices)
    drawn.putpalette([channel for colour in palette for channel in colour], "RGBA")
    drawn.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


class ModelPreview(BaseModel):
    """One model's prediction for a preview frame."""

    layer: str
    dice: dict[ClassName, float | None]  # null where neither the labels nor the model show the class
    seen: bool  # the model was trained on this frame's case


class PreviewFrame(BaseModel):
    key: str  # its folder in the archive
    name: str
    case: str
    split: Split | None
    labelled: list[ClassName]
    showing: list[ClassName]
    models: list[ModelPreview] = []
    disagreement: float = 0  # the fraction of pixels on which the models differ, in the labelled classes


FrameList = TypeAdapter(list[PreviewFrame])


def read_frames(file: IO[bytes]) -> list[PreviewFrame]:
    with zipfile.ZipFile(file) as archive:
        return FrameList.validate_json(archive.read(INDEX))


def read_file(file: IO[bytes], key: str, name: str) -> bytes:
    """Return one file of a frame in a preview archive. Raise KeyError if it does not exist."""
    with zipfile.ZipFile(file) as archive:
        return archive.read(f"{key}/{name}")
