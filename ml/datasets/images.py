"""Safe reading of untrusted images, with their bit depth and EXIF orientation, and JPEG encoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from ml.errors import BadInput
from ml.view import Size

SENSOR_BITS = (8, 10, 12, 14)
WHITE_16_BIT = 2**16 - 1


def read_high_depth_pixels(image: Image.Image) -> np.ndarray | None:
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


MAX_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")
# For each EXIF orientation: whether to transpose, and then the step along the rows and along the columns.
ORIENTATIONS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@contextmanager
def open_image(path: Path | BinaryIO, name: str) -> Iterator[Image.Image]:
    """Open an image without decoding it. Decoding errors in the block become a BadInput that mentions `name`."""
    too_large = BadInput(f"{name}: larger than {MAX_PIXELS // 10**6} megapixels")
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error):
        raise BadInput(f"{name}: damaged, or not an image") from None


def orientation_of(image: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8, of an image that is not loaded yet."""
    if "exif" not in image.info and image.format != "TIFF":  # asking a PNG that has no EXIF would decode it
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation in ORIENTATIONS else 1


def pending_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation still to apply after decoding. Pillow already applies it to a TIFF."""
    return 1 if image.format == "TIFF" else orientation_of(image)


def apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transposed, down, across = ORIENTATIONS[orientation]
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if transposed else pixels)[::down, ::across])


def oriented_size(size: Size, orientation: int) -> Size:
    """Return the size of an image after its EXIF orientation is applied."""
    return (size[1], size[0]) if ORIENTATIONS[orientation][0] else size


def size_and_orientation(path: Path, name: str) -> tuple[Size, int]:
    """Return an image's size as displayed, and its EXIF orientation."""
    with open_image(path, name) as image:
        return oriented_size(image.size, pending_orientation(image)), orientation_of(image)


def image_size(path: Path, name: str) -> Size:
    return size_and_orientation(path, name)[0]


def to_rgb(image: Image.Image) -> np.ndarray:
    """Return the image as viewers show it, in 8-bit RGB."""
    orientation = pending_orientation(image)
    if (deep := read_high_depth_pixels(image)) is not None:
        image = Image.fromarray(to_8_bits(deep[..., :3] if deep.ndim == 3 else deep))
    return apply_orientation(np.array(image.convert("RGB")), orientation)


def read_image(path: Path) -> np.ndarray:
    """Return an image file as uint8 RGB, with its EXIF orientation applied."""
    with open_image(path, path.name) as image:
        return to_rgb(image)


def to_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
