"""Encodes and decodes masks as 1-bit PNG, the format of the editor, the API and the database."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from ml.classes import ClassName
from ml.datasets import images
from ml.datasets.sample import Labels
from ml.errors import BadInput
from ml.view import Size

CANVAS_NOISE = 1  # a browser's anti-fingerprinting noise changes a canvas by this much


def encode(mask: np.ndarray) -> bytes:
    """Encode a binary mask as a PNG."""
    Image.fromarray(mask.astype(bool)).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def decode(png: bytes) -> np.ndarray:
    """Decode a PNG to a boolean mask."""
    return np.asarray(Image.open(io.BytesIO(png))) > 0


def decode_labels(pngs: Mapping[ClassName, bytes]) -> Labels:
    return {name: decode(png).astype(np.uint8) for name, png in pngs.items()}


def read_drawn_mask(path: Path, name: str, size: Size) -> np.ndarray:
    """Read a user's mask file: 0 and 1, 0 and 255, or any colour on a black or transparent background."""
    with images.open_image(path, name) as image:
        orientation = images.pending_orientation(image)
        width, height = images.oriented_size(image.size, orientation)
        if (width, height) != size:
            raise BadInput(f"{name}: it is {width}×{height}, and its frame is {size[0]}×{size[1]}")
        deep = images.read_high_depth_pixels(image)
        shallow = image if deep is None else Image.fromarray(images.to_8_bits(deep))
        if shallow.mode == "L" and (values := np.asarray(shallow)).max() <= 1:
            return images.apply_orientation(values > 0, orientation)
        *colour, alpha = images.apply_orientation(np.asarray(shallow.convert("RGBA")), orientation).transpose(2, 0, 1)
    brightness = np.maximum.reduce(colour)
    mask = alpha >= 128 if alpha.min() < 128 else brightness >= 128
    if not mask.any() and (brightness[alpha >= 128] > CANVAS_NOISE).any():
        raise BadInput(f"{name}: its marks are too dark to tell from the background. Draw them white on black")
    return mask
