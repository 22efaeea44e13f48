"""A z-buffer rasteriser in NumPy.

It tests the pixels' rays against the planes through the scope and each edge, so a shaft that passes behind the scope
needs no clipping, and interpolation is right in perspective.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.sim2real.render.pose import Camera

INDEX_BITS = 24
NEARNESS_STEPS = 2**36


@dataclass(frozen=True)
class Fragments:
    """The nearest surface at each pixel that the mesh covers."""

    pixels: np.ndarray  # flat indices
    cover: np.ndarray  # the share of the pixel's four samples that the mesh covers
    triangles: np.ndarray
    rays: np.ndarray  # xyz, fragment; z is 1
    depth: np.ndarray
    values: np.ndarray  # value, fragment: those of the corners, interpolated


def rasterise(corners: np.ndarray, values: np.ndarray, camera: Camera) -> Fragments:
    """Return the visible fragments of a mesh. `corners` and the `values` to interpolate are (triangle, 3, n)."""
    width, height = camera.width, camera.height
    camera = Camera(2 * width, 2 * height, 2 * camera.focal)
    edges = np.cross(corners[:, [2, 0, 1]], corners[:, [1, 2, 0]])
    volumes = (edges[:, 0] * corners[:, 0]).sum(axis=1)
    facing = np.flatnonzero((volumes > 1e-9) & (corners[..., 2].max(axis=1) > 0))
    edges = edges[facing]
    weights = edges / volumes[facing, None, None]  # times a ray: the corners' weights, divided by the depth
    nearness = weights.sum(axis=1)

    triangle, row, start, length = _spans(corners[facing], edges, camera)
    span, column = _expand_ranges(start, length)
    x, y = _ray(start, camera.width, camera), _ray(row, camera.height, camera)
    plane = nearness[triangle]
    step = plane[:, 0] / camera.focal
    at_column_0 = plane[:, 0] * x + plane[:, 1] * y + plane[:, 2] - step * start
    near = np.clip(at_column_0[span] + step[span] * column, 1e-6, 1)

    # Pack nearness, triangle and subpixel position into one integer, so that one maximum finds the nearest.
    keys = (near * NEARNESS_STEPS).astype(np.int64) << INDEX_BITS | (triangle << 2 | (row & 1) << 1)[span] | column & 1
    nearest = np.zeros(height * width, np.int64)
    np.maximum.at(nearest, ((row >> 1) * width)[span] + (column >> 1), keys)
    hit = np.zeros((camera.height, camera.width), np.uint8)
    hit.reshape(-1)[(row * camera.width)[span] + column] = 4

    pixels = np.flatnonzero(nearest > 0)
    keys = nearest[pixels]
    cover = cv2.resize(hit, (width, height), interpolation=cv2.INTER_AREA).reshape(-1)[pixels] / np.float32(4)
    rows, columns = 2 * (pixels // width) + (keys >> 1 & 1), 2 * (pixels % width) + (keys & 1)
    visible = (keys & (2**INDEX_BITS - 1)) >> 2
    depth = NEARNESS_STEPS / (keys >> INDEX_BITS).astype(np.float32)
    rays = np.ones((3, len(visible)), np.float32)
    rays[0], rays[1] = _ray(columns, camera.width, camera), _ray(rows, camera.height, camera)
    planes = np.ascontiguousarray((weights.transpose(0, 2, 1) @ values[facing]).transpose(1, 2, 0), np.float32)
    by_x, by_y, constant = planes.take(visible, axis=2)
    return Fragments(pixels, cover, facing[visible], rays, depth, (by_x * rays[0] + by_y * rays[1] + constant) * depth)


def _ray(pixel: np.ndarray, size: int, camera: Camera) -> np.ndarray:
    """Convert a pixel coordinate to the slope of its camera ray along that axis."""
    return (pixel - (size - 1) / 2) / camera.focal


def _expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate integer ranges, and return each element's range index and value."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts + lengths - np.cumsum(lengths))[owner]


def _spans(corners: np.ndarray, edges: np.ndarray, camera: Camera) -> tuple[np.ndarray, ...]:
    """Return the horizontal pixel runs inside each triangle: triangle, row, first column and length."""
    heights = corners[..., 1] / np.maximum(corners[..., 2], 1e-6) * camera.focal + (camera.height - 1) / 2
    heights[corners[..., 2].min(axis=1) <= 1e-6] = (0, 0, camera.height)  # behind the scope, any row is possible
    triangle, row = _expand_ranges(*_integer_range(heights.min(axis=1), heights.max(axis=1), camera.height))
    by_x, by_y, constant = np.ascontiguousarray(edges.T).take(triangle, axis=2)
    by_x = np.where(by_x == 0, 1e-30, by_x)
    crossing = (by_y * _ray(row, camera.height, camera) + constant) / -by_x * camera.focal + (camera.width - 1) / 2
    left, right = np.where(by_x > 0, crossing, -1).max(axis=0), np.where(by_x < 0, crossing, camera.width).min(axis=0)
    start, length = _integer_range(left, right, camera.width)
    inside = length > 0
    return triangle[inside], row[inside], start[inside], length[inside]


def _integer_range(low: np.ndarray, high: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index and the count of the pixels from `low` to `high`, clipped to the image."""
    start = np.ceil(np.clip(low, 0, size)).astype(np.intp)
    return start, np.maximum(np.floor(np.clip(high, -1, size - 1)).astype(np.intp) + 1 - start, 0)
