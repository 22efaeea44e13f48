"""Arithmetic on boxes given as left, top, width and height."""

import math

from ml.view import Box, Size

Rect = tuple[float, float, float, float]


def share_within(box: Rect, other: Rect) -> float:
    """Return the share of `box` that is inside `other`."""
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    return width * height / (box[2] * box[3]) if min(width, height) > 0 else 0


def union(box: Rect, other: Rect) -> Rect:
    left, top = min(box[0], other[0]), min(box[1], other[1])
    right, bottom = max(box[0] + box[2], other[0] + other[2]), max(box[1] + box[3], other[1] + other[3])
    return left, top, right - left, bottom - top


def to_pixels(box: Rect, area: Rect, size: Size) -> Box:
    """Return the pixels that `box` touches in an image of `size` that shows `area`. The result may be empty."""
    edges = []
    for axis in (0, 1):
        scale, start = size[axis] / area[axis + 2], box[axis] - area[axis]
        first, stop = (min(max(edge * scale, 0), size[axis]) for edge in (start, start + box[axis + 2]))
        edges.append((math.floor(first), math.ceil(stop)))
    (left, right), (top, bottom) = edges
    return left, top, right - left, bottom - top


def padded(box: Rect, margin_x: float, margin_y: float, size: Size) -> Box:
    """Return the box with a margin on every side, cut off at the edges of an image of `size`."""
    return to_pixels(
        (box[0] - margin_x, box[1] - margin_y, box[2] + 2 * margin_x, box[3] + 2 * margin_y), (0, 0, *size), size
    )


def box_to_slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[1] + box[3]), slice(box[0], box[0] + box[2])
