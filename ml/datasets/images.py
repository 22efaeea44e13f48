"""Safe reading of untrusted images, with their bit depth and EXIF orientation, and JPEG encoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from ml.datasets.bit_depth import read_deep_pixels, to_8_bits
from ml.errors import BadInput
from ml.view import Size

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
def opened(path: Path | BinaryIO, name: str) -> Iterator[Image.Image]:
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


def turned_size(size: Size, orientation: int) -> Size:
    """Return the size of an image after its EXIF orientation is applied."""
    return (size[1], size[0]) if ORIENTATIONS[orientation][0] else size


def size_and_orientation(path: Path, name: str) -> tuple[Size, int]:
    """Return an image's size as displayed, and its EXIF orientation."""
    with opened(path, name) as image:
        return turned_size(image.size, pending_orientation(image)), orientation_of(image)


def image_size(path: Path, name: str) -> Size:
    return size_and_orientation(path, name)[0]


def to_rgb(image: Image.Image) -> np.ndarray:
    """Return the image as viewers show it, in 8-bit RGB."""
    orientation = pending_orientation(image)
    if (deep := read_deep_pixels(image)) is not None:
        image = Image.fromarray(to_8_bits(deep[..., :3] if deep.ndim == 3 else deep))
    return apply_orientation(np.array(image.convert("RGB")), orientation)


def read_image(path: Path) -> np.ndarray:
    """Return an image file as uint8 RGB, with its EXIF orientation applied."""
    with opened(path, path.name) as image:
        return to_rgb(image)


def to_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
