"""Reads pictures that nobody has vouched for, and writes JPEG."""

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

MOST_PIXELS = 50_000_000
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
    """Opens a picture without decoding it. Faults in the block are reported as those of the file called `name`."""
    too_large = BadInput(f"{name}: larger than {MOST_PIXELS // 10**6} megapixels")
    try:
        with Image.open(path, formats=FORMATS) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise too_large
            yield picture
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error):
        raise BadInput(f"{name}: damaged, or not a picture") from None


def orientation_of(picture: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8, of an image that is not loaded yet."""
    if "exif" not in picture.info and picture.format != "TIFF":  # asking a PNG that has no EXIF would decode it
        return 1
    orientation = picture.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation in ORIENTATIONS else 1


def pending_orientation(picture: Image.Image) -> int:
    """Return the orientation that is still to be applied to the decoded pixels. Pillow turns a TIFF itself."""
    return 1 if picture.format == "TIFF" else orientation_of(picture)


def apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transposed, down, across = ORIENTATIONS[orientation]
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if transposed else pixels)[::down, ::across])


def turned_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if ORIENTATIONS[orientation][0] else size


def size_and_orientation(path: Path, name: str) -> tuple[Size, int]:
    """Return an image's size as displayed, and its EXIF orientation."""
    with opened(path, name) as picture:
        return turned_size(picture.size, pending_orientation(picture)), orientation_of(picture)


def image_size(path: Path, name: str) -> Size:
    return size_and_orientation(path, name)[0]


def to_rgb(picture: Image.Image) -> np.ndarray:
    """Return the image as viewers show it, in 8-bit RGB."""
    orientation = pending_orientation(picture)
    if (deep := read_deep_pixels(picture)) is not None:
        picture = Image.fromarray(to_8_bits(deep[..., :3] if deep.ndim == 3 else deep))
    return apply_orientation(np.array(picture.convert("RGB")), orientation)


def read_image(path: Path) -> np.ndarray:
    """A sample's image as RGB uint8, turned the way that its labels are."""
    with opened(path, path.name) as picture:
        return to_rgb(picture)


def to_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
