"""Masks as they travel between the editor, the API and the database: 1-bit PNG."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from ml.datasets.images import opened
from ml.errors import BadInput
from ml.view import Size

FAINT = 1  # a browser that guards against fingerprinting changes a canvas by this much


def encode(mask: np.ndarray) -> bytes:
    Image.fromarray(mask.astype(bool)).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def decode(png: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(png))) > 0


def read_drawn(path: Path, name: str, size: Size) -> np.ndarray:
    """Takes 0 and 1, 0 and 255, or any colour painted on black or on a clear layer."""
    with opened(path, name) as picture:
        if picture.size != size:
            raise BadInput(f"{name}: it is {picture.width}×{picture.height}, and its frame is {size[0]}×{size[1]}")
        if picture.mode in ("L", "I;16") and (values := np.asarray(picture)).max() <= 1:
            return values > 0
        *colour, alpha = np.asarray(picture.convert("RGBA")).transpose(2, 0, 1)
    brightness = np.maximum.reduce(colour)
    mask = alpha >= 128 if alpha.min() < 128 else brightness >= 128
    if not mask.any() and (brightness[alpha >= 128] > FAINT).any():
        raise BadInput(f"{name}: its marks are too dark to tell from the background. Draw them white on black")
    return mask
