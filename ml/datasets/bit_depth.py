"""Reads images that store more than 8 bits a channel, which Pillow would truncate or clip."""

import cv2
import numpy as np
from PIL import Image, PngImagePlugin, TiffImagePlugin

SENSOR_BITS = (8, 10, 12, 14)
WHITE_16_BIT = 2**16 - 1


def read_deep_pixels(picture: Image.Image) -> np.ndarray | None:
    """Return the full values of an image that is not loaded yet, as grey, RGB or RGBA. None for 8 bits or fewer.

    As in Pillow, a TIFF is turned by its orientation tag, and a PNG is not.
    """
    if picture.mode.startswith(("I", "F")):
        return np.asarray(picture)
    if isinstance(picture, PngImagePlugin.PngImageFile):
        is_deep = any(";16" in str(tile.args) for tile in picture.tile)
    elif isinstance(picture, TiffImagePlugin.TiffImageFile):
        is_deep = picture.mode.startswith("RGB") and max(picture.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, [1])) > 8
    else:
        return None
    if not is_deep or picture.fp is None:
        return None
    picture.fp.seek(0)
    pixels = cv2.imdecode(np.frombuffer(picture.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.ndim != 3:
        raise ValueError("the image could not be decoded")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale values to 8 bits, from the fewest of 8, 10, 12, 14 and 16 that hold the brightest.

    Cameras save their 10 to 14 bits unscaled in 16-bit files, and nothing in the file says so.
    """
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0)
        pixels = (pixels * 255 if pixels.max() < 2 else pixels).round()
    values = pixels.clip(0, None).astype(np.uint32).clip(None, WHITE_16_BIT)
    brightest = values.max(initial=0, where=values < WHITE_16_BIT)  # text may be drawn over the image in full white
    bits = next((bits for bits in SENSOR_BITS if brightest < 2**bits), 16)
    if not (values % 257).any() or not (values % 256).any():  # widened from 8 bits, however dark it is
        bits = 16
    return (values >> bits - 8).clip(None, 255).astype(np.uint8)
