"""Reads pictures that nobody has vouched for, and writes JPEG."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from ml.errors import BadInput
from ml.view import Size

MOST_PIXELS = 50_000_000
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF")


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
    except (OSError, SyntaxError, ValueError, EOFError):
        raise BadInput(f"{name}: damaged, or not a picture") from None


def _orientation(picture: Image.Image) -> int:
    # Asking a PNG that has no EXIF would decode it.
    return picture.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in picture.info else 1


def upright(picture: Image.Image) -> Image.Image:
    """As viewers and labelling tools show it."""
    return picture if _orientation(picture) == 1 else ImageOps.exif_transpose(picture)


def image_size(path: Path, name: str) -> Size:
    with opened(path, name) as picture:
        return (picture.height, picture.width) if _orientation(picture) in (5, 6, 7, 8) else picture.size


def to_rgb(picture: Image.Image) -> np.ndarray:
    picture = upright(picture)
    if picture.mode.startswith("I;16"):  # Pillow would clip these to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return np.array(picture.convert("RGB"))


def read_image(path: Path) -> np.ndarray:
    """A sample's image as RGB uint8, turned the way that its labels are."""
    with opened(path, path.name) as picture:
        return to_rgb(picture)


def to_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
