"""Rasterisation of polygons and run-length encodings (RLE)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pycocotools import mask as coco_mask

from ml.view import Size

MAX_OUTLINE_PX = 1_000_000  # pixels; pycocotools allocates memory in proportion to the length


@dataclass(frozen=True)
class Shape:
    label: str
    fill: Callable[[Size], np.ndarray]  # returns a bool mask; raises ValueError for an invalid shape
    is_box: bool = False
    layer: int = 0  # covers the shapes of lower layers


def fill_polygon(points: np.ndarray, size: Size) -> np.ndarray:
    """Return a polygon as a bool mask. `points` are rows of x and y, with 0 at the image's edge, as in COCO."""
    if len(points) < 3:
        return np.zeros(size[::-1], bool)
    if not (np.abs(points) <= 10 * max(size)).all():
        raise ValueError("it is far outside the image")
    if np.abs(np.diff(points, axis=0)).max(axis=1).sum() > MAX_OUTLINE_PX:
        raise ValueError(f"its outline is longer than {MAX_OUTLINE_PX:,} pixels")
    [encoded] = coco_mask.frPyObjects([points.ravel().tolist()], size[1], size[0])
    return decode_coco_rle(encoded["counts"].decode(), size)


def box_corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def polygon_shape(label: str, points: np.ndarray, *, is_box: bool = False, layer: int = 0) -> Shape:
    return Shape(label, partial(fill_polygon, points), is_box, layer)


def decode_rle(counts: Sequence[int] | np.ndarray, length: int) -> np.ndarray:
    """Decode run lengths to a flat bool array. Runs alternate between False and True, starting with False."""
    lengths = np.asarray(counts, np.int64)
    if ((lengths < 0) | (lengths > length)).any() or lengths.sum() != length:
        raise ValueError("its run lengths do not add up to its size")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def decode_coco_rle(counts: str | Sequence[int], size: Size) -> np.ndarray:
    """Decode COCO's column-major RLE, compressed or not, to a bool mask."""
    lengths = _decompress_counts(counts) if isinstance(counts, str) else counts
    return decode_rle(lengths, size[0] * size[1]).reshape(size).T


def _decompress_counts(text: str) -> list[int]:
    """Decode COCO's compressed counts.

    pycocotools is not used, because its C code does not check that they fill the mask. A count is signed, in five-bit
    digits with the lowest first; a sixth bit means that another digit follows. From the fourth count on, the difference
    from the count two places back is stored.
    """
    counts: list[int] = []
    value = bits = 0
    for digit in (ord(letter) - 48 for letter in text):
        if not 0 <= digit < 64 or bits > 30:
            raise ValueError("its run lengths are damaged")
        value, bits = value + ((digit & 31) << bits), bits + 5
        if digit < 32:
            value -= (digit >= 16) << bits
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts
