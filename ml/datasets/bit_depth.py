"""Reads images that store more than 8 bits a channel, which Pillow would truncate or clip."""

import cv2
import numpy as np
from PIL import Image, PngImagePlugin, TiffImagePlugin

SENSOR_BITS = (8, 10, 12, 14)
WHITE_16_BIT = 2**16 - 1


def read_deep_pixels(image: Image.Image) -> np.ndarray | None:
    """Return the grey, RGB or RGBA values of an image with over 8 bits a channel, or None for other images.

    Pillow would truncate or clip them. The image must not be loaded yet. As in Pillow, the orientation tag is applied
    to a TIFF but not to a PNG.
    """
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    if isinstance(image, PngImagePlugin.PngImageFile):
        is_deep = any(";16" in str(tile.args) for tile in image.tile)
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        is_deep = image.mode.startswith("RGB") and max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, [1])) > 8
    else:
        return None
    if not is_deep or image.fp is None:
        return None
    image.fp.seek(0)
    pixels = cv2.imdecode(np.frombuffer(image.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.ndim != 3:
        raise ValueError("the image could not be decoded")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Scale values to 8 bits, assuming the smallest depth (8, 10, 12, 14 or 16 bits) that fits the maximum.

    Cameras save 10 to 14 bits unscaled in 16-bit files, and the file does not record the real depth.
    """
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0)
        pixels = (pixels * 255 if pixels.max() < 2 else pixels).round()
    values = pixels.clip(0, None).astype(np.uint32).clip(None, WHITE_16_BIT)
    brightest = values.max(initial=0, where=values < WHITE_16_BIT)  # text may be drawn over the image in full white
    bits = next((bits for bits in SENSOR_BITS if brightest < 2**bits), 16)
    if not (values % 257).any() or not (values % 256).any():  # scaled up from 8 bits, even if the image is dark
        bits = 16
    return (values >> bits - 8).clip(None, 255).astype(np.uint8)
