"""Estimates camera motion between two frames from the tissue."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ml.bleeding.grid import Grid, dilate, mask_points, warp_points
from ml.view import View

WINDOW = 11  # pixels of the fine grid around a tracked point
MAX_POINTS = 100
MIN_POINTS = 8
MIN_TISSUE = 0.1  # of the field; with less visible tissue, points on blood are tracked too
MIN_CORRELATION = 0.5  # between the aligned frames; below it, they show different scenes
MAX_RESIDUAL = 2.5  # pixels, plus as many per second; a larger median means a cut to a similar scene
NOISE = 2.0  # grey levels


@dataclass(frozen=True)
class Scene:
    """A frame and its masks, downscaled to the fine grid."""

    grey: np.ndarray
    blood: np.ndarray  # fraction of each pixel
    in_sight: np.ndarray
    tissue: np.ndarray  # where only camera motion is expected

    @classmethod
    def from_view(cls, view: View, grid: Grid) -> "Scene":
        """Downscale a frame, and select the tissue pixels from which to estimate camera motion."""
        blood = np.zeros(grid.field.shape, np.float32) if view.blood is None else grid.coverage(view.blood)
        in_sight = grid.in_sight(view.instrument, 1)
        tissue = ~dilate(~in_sight | (blood > 0), WINDOW // 2)
        if np.count_nonzero(tissue) < MIN_TISSUE * grid.field_area:
            tissue = ~dilate(~in_sight, WINDOW // 2)
        return cls(grid.downscale(cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY)), blood, in_sight, tissue)

    def warp(self, matrix: np.ndarray) -> np.ndarray:
        """Return the grey image warped by a 2×3 matrix."""
        return cv2.warpAffine(self.grey, matrix, self.grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


class Motion(NamedTuple):
    camera: np.ndarray  # 3×3: shift, roll and zoom
    points: np.ndarray  # tracked tissue points, in the later frame
    residuals: np.ndarray  # each point's motion after removing the camera's

    def drift(self, places: np.ndarray) -> np.ndarray:
        """Return the tissue's own motion at each place: the median of the 3 nearest points, to ignore an outlier."""
        if not len(self.points):
            return np.zeros_like(places)
        distances = np.abs(places @ (1, 1j) - (self.points @ (1, 1j))[:, None])
        return np.sort(self.residuals[distances.argpartition(3, axis=0)[:3]], axis=0)[1]


def estimate_motion(before: Scene, after: Scene, interval_s: float) -> Motion | None:
    """Estimate camera motion from tracked tissue points. Return None at a cut, or if tracking fails.

    The fit is robust to outliers, so tissue dragged by an instrument does not bias it.
    """
    if not (tissue := (before.tissue & after.tissue).view(np.uint8)).any():
        return None
    if motion := _fit_motion(before, after):
        return motion if np.median(np.hypot(*motion.residuals.T)) <= MAX_RESIDUAL * (1 + interval_s) else None
    # too little texture to track, but static
    unchanged = cv2.mean(cv2.absdiff(before.grey, after.grey), tissue)[0] < NOISE
    return Motion(np.eye(3), np.empty((0, 2)), np.empty((0, 2))) if unchanged else None


def _fit_motion(before: Scene, after: Scene) -> Motion | None:
    starts, ends, errors = _track_points(before, after)
    if len(starts) < MIN_POINTS:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(starts, ends, method=cv2.LMEDS)
    if matrix is None or not 0.5 < np.linalg.det(matrix[:, :2]) < 2:
        return None
    aligned = before.warp(matrix)
    shared = after.tissue & (cv2.warpAffine(before.tissue * np.uint8(255), matrix, after.grey.shape[::-1]) == 255)
    if not shared.any() or not cv2.computeECC(after.grey, aligned, shared.view(np.uint8)) >= MIN_CORRELATION:
        return None
    # If a point jumped but matches better where the camera alone puts it, a nearby change misled the tracker.
    expected = warp_points(starts, matrix)
    staying = _pixel_values_at(cv2.blur(cv2.absdiff(after.grey, aligned), (WINDOW, WINDOW)), expected) < errors
    residuals = ends - expected
    residuals[staying & (np.hypot(*residuals.T) > 1)] = 0
    return Motion(np.vstack([matrix, (0, 0, 1)]), expected + residuals, residuals)


def refine_with_ecc(before: Scene, after: Scene, guess: np.ndarray) -> np.ndarray | None:
    """Refine a guess to a 2×3 shift and rotation with ECC. Return None if ECC does not converge."""
    centre = np.divide(before.grey.shape[::-1], 2)
    roll = guess[:2, :2] / np.linalg.det(guess[:2, :2]) ** 0.5
    start = np.c_[roll, (guess[:2] @ (*centre, 1) - roll @ centre) / 2].astype(np.float32)
    template, image = _high_pass(before), _high_pass(after)
    tissue = after.tissue[::2, ::2].astype(np.uint8)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1e-3)
    try:
        correlation, matrix = cv2.findTransformECC(template, image, start, cv2.MOTION_EUCLIDEAN, criteria, tissue, 1)
    except cv2.error:  # OpenCV raises if ECC does not converge
        return None
    return matrix * (1, 1, 2) if correlation >= MIN_CORRELATION else None


def _high_pass(scene: Scene) -> np.ndarray:
    """Return the tissue at half size (for speed), high-pass filtered because the light moves with the scope."""
    grey = cv2.pyrDown(scene.grey.astype(np.float32))
    return (grey - cv2.blur(grey, (5, 5))) * scene.tissue[::2, ::2]


def _track_points(before: Scene, after: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Track evenly spaced tissue points, and return their starts, ends and errors in grey levels."""
    step = max(2, round((np.count_nonzero(before.tissue) / MAX_POINTS) ** 0.5))
    starts = (mask_points(before.tissue[step // 2 :: step, step // 2 :: step]) * step + step // 2).astype(np.float32)
    if not len(starts):
        return starts, starts, starts
    ends, found, errors = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, starts, starts.copy(), winSize=(WINDOW, WINDOW), maxLevel=3
    )
    kept = found.ravel().astype(bool) & _pixel_values_at(after.tissue, ends) & _pixel_values_at(after.tissue, starts)
    return starts[kept], ends[kept], errors.ravel()[kept]


def _pixel_values_at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.clip(points.round(), 0, np.subtract(image.shape[::-1], 1)).astype(int).T
    return image[y, x]
