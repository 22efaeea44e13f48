"""Downscaled grids of the working frame, on which motion and growth are cheap to measure."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ml.view import Box, Geometry, Size

# Approximate pixel counts, independent of the recording's size.
FINE, COARSE, CELLS, PATCHES = 224 * 128, 112 * 64, 56 * 32, 14 * 8


@dataclass(frozen=True)
class Grid:
    geometry: Geometry
    pixels: int

    @cached_property
    def size(self) -> Size:
        """Return the grid's size. Its pixels are roughly square, and span whole working pixels for fast resizing."""
        side = (self.geometry.box[2] * self.geometry.box[3] / self.pixels) ** 0.5
        (width, height), (across, down) = self.geometry.size, self.geometry.scale
        return max(1, width // max(1, round(side / across))), max(1, height // max(1, round(side / down)))

    @cached_property
    def from_working(self) -> np.ndarray:
        """Return the 3x3 matrix that maps working-size pixels to grid cells."""
        x, y = np.divide(self.size, self.geometry.size)
        return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])

    @cached_property
    def to_working(self) -> np.ndarray:
        """Return the 3x3 matrix that maps grid cells to working-size pixels."""
        return np.linalg.inv(self.from_working)

    @cached_property
    def scale(self) -> np.ndarray:
        """Return the displayed pixels per grid pixel, as (x, y)."""
        return np.divide(self.geometry.box[2:], self.size)

    @cached_property
    def field(self) -> np.ndarray:
        """Return the mask of the cells that are fully inside the field of view."""
        return self.coverage(self.geometry.field) > 0.99

    @cached_property
    def field_area(self) -> int:
        """The number of grid pixels in the field of view, at least 1."""
        return max(1, int(np.count_nonzero(self.field)))

    @cached_property
    def centres(self) -> np.ndarray:
        """Return the centres of the grid's pixels, row by row, in working pixels."""
        return warp_points(mask_points(np.ones(self.size[::-1], bool)), self.to_working)

    def downscale(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)

    def coverage(self, mask: np.ndarray) -> np.ndarray:
        """Return the fraction of each grid pixel that a working-size mask covers."""
        return self.downscale(mask * np.uint8(255)) * np.float32(1 / 255)

    def upscale(self, mask: np.ndarray) -> np.ndarray:
        return cv2.resize(mask.view(np.uint8), self.geometry.size, interpolation=cv2.INTER_NEAREST).view(bool)

    def motion(self, camera: np.ndarray) -> np.ndarray:
        """Convert a 2×3 motion matrix in working pixels to a 3×3 matrix in grid pixels."""
        return self.from_working @ np.vstack([camera, (0, 0, 1)]) @ self.to_working

    def warp(self, image: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """Warp an image by a motion matrix, filling with 0 beyond the edge."""
        return cv2.warpAffine(image, motion[:2], self.size)

    def warp_mask(self, mask: np.ndarray, motion: np.ndarray) -> np.ndarray:
        return self.warp(mask * np.uint8(255), motion) > 127

    def in_sight(self, instrument: np.ndarray | None, margin: int) -> np.ndarray:
        """Return the mask of the field without the instruments, which are dilated by `margin` for blurred edges."""
        if instrument is None or not instrument.any():
            return self.field
        return self.field & ~dilate(self.coverage(instrument) > 0, margin)

    def to_display(self, point: np.ndarray) -> tuple[float, float]:
        x, y = self.geometry.box[:2] + (point + 0.5) * self.scale - 0.5
        return float(x), float(y)

    def from_display(self, point: tuple[float, float]) -> np.ndarray:
        return (np.subtract(point, self.geometry.box[:2]) + 0.5) / self.scale - 0.5

    def roi(self, region: np.ndarray) -> Box:
        """Return a region's bounding box with a margin, in displayed pixels."""
        corner, size = np.reshape(cv2.boundingRect(region.view(np.uint8)), (2, 2))
        margin = 0.04 * min(self.size)
        low = np.maximum(corner - margin, 0) * self.scale
        high = np.minimum(corner + size + margin, self.size) * self.scale
        left, top, width, height = (round(value) for value in (*(low + self.geometry.box[:2]), *(high - low)))
        return left, top, width, height


def dilate(mask: np.ndarray, by: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * by + 1, 2 * by + 1), np.uint8)).view(bool)


def distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def label_components(mask: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the number of labels, and an image of the connected components labelled from 1."""
    return cv2.connectedComponents(mask.view(np.uint8))


def largest_blob(mask: np.ndarray) -> np.ndarray:
    count, labels = label_components(mask)
    return labels == np.bincount(labels[mask]).argmax() if count > 2 else mask


def mask_points(mask: np.ndarray) -> np.ndarray:
    """Return the coordinates of the mask's pixels, as rows of x, y."""
    return np.argwhere(mask)[:, ::-1]


def warp_points(points: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return points @ motion[:2, :2].T + motion[:2, 2]
