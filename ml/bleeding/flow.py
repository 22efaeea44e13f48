"""Optical flow of the blood's surface, with camera motion removed."""

import cv2
import numpy as np

from ml.bleeding.camera import Scene
from ml.bleeding.grid import Grid, dilate, mask_points
from ml.view import Box

WINDOW = 7  # Farnebäck window size, in pixels of the fine grid
NOISE = 1.0  # grey levels; fainter detail is not amplified
STEP = 1 / 16  # pixels of the fine grid; finer digits are noise, and would not compress
MAX_ARROWS = 24


def blood_flow(before: Scene, after: Scene, camera: np.ndarray, fine: Grid, cells: Grid) -> np.ndarray:
    """Return the blood's mean flow in each cell, in displayed pixels, computed only in its bounding box."""
    left, top, width, height = cv2.boundingRect(dilate(after.blood > 0, WINDOW).view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    # Compute backward flow, so that the vectors are located on this frame's blood.
    later, earlier = _normalise_contrast(after.grey[box]), _normalise_contrast(before.warp(camera)[box])
    back = np.empty((height, width, 2), np.float32)
    cv2.calcOpticalFlowFarneback(
        later, earlier, back, pyr_scale=0.5, levels=2, winsize=WINDOW, iterations=2, poly_n=5, poly_sigma=1.1, flags=0
    )
    weighted = np.zeros((*after.blood.shape, 2), np.float32)
    weighted[box] = back * cv2.merge([after.blood[box]] * 2)
    flow = cells.downscale(weighted) / np.maximum(cells.downscale(after.blood), 1e-6)[..., None]
    return ((flow / -STEP).round() * STEP * fine.scale + 0).astype(np.float16)


def _normalise_contrast(grey: np.ndarray) -> np.ndarray:
    """Normalise local contrast, so that the motion of a pool's strong outline does not dominate its interior."""
    detail = grey - cv2.blur(grey.astype(np.float32), (5, 5))
    return detail / (cv2.blur(np.abs(detail), (3, 3)) + NOISE) * 64


def flow_figures(flow: np.ndarray | None, weights: np.ndarray) -> dict[str, float]:
    """Return the mean, 95th percentile and direction consistency of flow, weighting each cell by its blood."""
    if flow is None or not (counted := weights > 0).any():
        return {}
    vectors, weights = flow[counted].astype(float), weights[counted] / weights.sum()
    lengths = np.hypot(*vectors.T)
    order = lengths.argsort()
    directions = vectors / np.maximum(lengths, 1e-9)[:, None]
    return {
        "flow_mean_px": float(weights @ lengths),
        "flow_p95_px": float(lengths[order[weights[order].cumsum().searchsorted(0.95)]]),
        "direction_consistency": min(1.0, float(np.hypot(*(weights @ directions)))),
    }


def restrict_to_roi(weights: np.ndarray, roi: Box, cells: Grid) -> np.ndarray:
    """Return `weights` with the cells outside the ROI set to 0."""
    corner = np.subtract(roi[:2], cells.geometry.box[:2])
    (left, top), (right, bottom) = (corner // cells.scale).astype(int), np.ceil((corner + roi[2:]) / cells.scale)
    kept = np.zeros_like(weights)
    box = np.s_[top : int(bottom), left : int(right)]
    kept[box] = weights[box]
    return kept


def sample_arrows(flow: np.ndarray | None, weights: np.ndarray, cells: Grid) -> np.ndarray:
    """Return evenly spaced flow vectors inside the blood mask (`weights` > 0.5), as rows of x, y, dx, dy."""
    if flow is None:
        return np.empty((0, 4), np.float32)
    bloody = weights > 0.5
    step = max(2, int(np.ceil((np.count_nonzero(bloody) / MAX_ARROWS) ** 0.5)))
    points = mask_points(bloody[::step, ::step]) * step
    rows = [(*cells.to_display(point), *flow[point[1], point[0]]) for point in points]
    return np.array(rows, np.float32).reshape(-1, 4)
