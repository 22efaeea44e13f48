"""Turns outlines and run lengths into pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pycocotools import mask as coco_mask

from ml.view import Size

LONGEST_OUTLINE = 1_000_000  # pixels; pycocotools takes memory by the length


@dataclass(frozen=True)
class Shape:
    label: str
    fill: Callable[[Size], np.ndarray]  # bool at that size; raises ValueError where it cannot be drawn
    is_box: bool = False
    layer: int = 0  # covers the shapes of lower layers


def polygon(points: np.ndarray, size: Size) -> np.ndarray:
    """`points` are rows of x and y, with 0 at the picture's edge, as in COCO and CVAT."""
    if len(points) < 3:
        return np.zeros(size[::-1], bool)
    if not (np.abs(points) <= 10 * max(size)).all():
        raise ValueError("it lies far outside the image")
    if np.abs(np.diff(points, axis=0)).max(axis=1).sum() > LONGEST_OUTLINE:
        raise ValueError(f"its outline is longer than {LONGEST_OUTLINE:,} pixels")
    [encoded] = coco_mask.frPyObjects([points.ravel().tolist()], size[1], size[0])
    return column_runs(encoded["counts"].decode(), size)


def corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def outline(label: str, points: np.ndarray, *, is_box: bool = False, layer: int = 0) -> Shape:
    return Shape(label, partial(polygon, points), is_box, layer)


def runs(counts: Sequence[int] | np.ndarray, length: int) -> np.ndarray:
    """Runs of off and on in turn, starting with off."""
    lengths = np.asarray(counts, np.int64)
    if ((lengths < 0) | (lengths > length)).any() or lengths.sum() != length:
        raise ValueError("its run lengths do not add up to its size")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def column_runs(counts: str | Sequence[int], size: Size) -> np.ndarray:
    """COCO's run lengths, which go down the columns."""
    return runs(_unpacked(counts) if isinstance(counts, str) else counts, size[0] * size[1]).reshape(size).T


def _unpacked(text: str) -> list[int]:
    """COCO's compressed counts. pycocotools reads them in C, without checking that they fill the mask.

    A count is signed, in digits of five bits with the lowest first; a sixth bit says that another follows. From the
    fourth on, it is stored as the difference from the count two places back.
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
