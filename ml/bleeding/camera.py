"""How the camera moved between two frames, judged on tissue."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ml.bleeding.grid import Grid, move, points_of, widen
from ml.view import View

WINDOW = 11  # pixels of the fine grid around a tracked point
MOST_POINTS = 100
LEAST_POINTS = 8
LEAST_TISSUE = 0.1  # of the field; with less in sight, the blood's own surface has to serve
LEAST_LIKENESS = 0.5  # correlation of the aligned pictures; below it they show different scenes
MOST_SLIP = 2.5  # pixels, and as many again a second: where most points stray further, it is a cut to a like scene
NOISE = 2.0  # grey levels


@dataclass(frozen=True)
class Scene:
    """A view on the fine grid."""

    grey: np.ndarray
    blood: np.ndarray  # share of each pixel
    in_sight: np.ndarray
    tissue: np.ndarray  # where nothing but the camera should move the picture

    @classmethod
    def of(cls, view: View, grid: Grid) -> "Scene":
        blood = np.zeros(grid.field.shape, np.float32) if view.blood is None else grid.share(view.blood)
        in_sight = grid.in_sight(view.instrument, 1)
        tissue = ~widen(~in_sight | (blood > 0), WINDOW // 2)
        if np.count_nonzero(tissue) < LEAST_TISSUE * grid.field_area:
            tissue = ~widen(~in_sight, WINDOW // 2)
        return cls(grid.shrink(cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY)), blood, in_sight, tissue)

    def aligned(self, matrix: np.ndarray) -> np.ndarray:
        """Its grey picture, moved by a 2×3 matrix."""
        return cv2.warpAffine(self.grey, matrix, self.grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


class Motion(NamedTuple):
    camera: np.ndarray  # 3×3: shift, roll and zoom
    points: np.ndarray  # of tissue, in the later frame
    slips: np.ndarray  # how each of them moved beyond the camera's motion

    def drift(self, places: np.ndarray) -> np.ndarray:
        """How the tissue nearest to each place moved on its own. The median passes over a point that was lost."""
        if not len(self.points):
            return np.zeros_like(places)
        distances = np.abs(places @ (1, 1j) - (self.points @ (1, 1j))[:, None])
        return np.sort(self.slips[distances.argpartition(3, axis=0)[:3]], axis=0)[1]


def follow(before: Scene, after: Scene, interval_s: float) -> Motion | None:
    """None at a cut, or where the tissue cannot be followed.

    Most of the tracked points outvote the rest, so tissue that an instrument drags does not pull the camera along.
    """
    if not (tissue := (before.tissue & after.tissue).view(np.uint8)).any():
        return None
    if motion := _fit(before, after):
        return motion if np.median(np.hypot(*motion.slips.T)) <= MOST_SLIP * (1 + interval_s) else None
    unchanged = cv2.mean(cv2.absdiff(before.grey, after.grey), tissue)[0] < NOISE  # too plain to follow, but still
    return Motion(np.eye(3), np.empty((0, 2)), np.empty((0, 2))) if unchanged else None


def _fit(before: Scene, after: Scene) -> Motion | None:
    starts, ends, misfits = _track(before, after)
    if len(starts) < LEAST_POINTS:
        return None
    matrix, _ = cv2.estimateAffinePartial2D(starts, ends, method=cv2.LMEDS)
    if matrix is None or not 0.5 < np.linalg.det(matrix[:, :2]) < 2:
        return None
    aligned, shared = before.aligned(matrix), _shared_tissue(before, after, matrix)
    if not shared.any() or not cv2.computeECC(after.grey, aligned, shared.view(np.uint8)) >= LEAST_LIKENESS:
        return None
    # A point that leapt, though it fits better where the camera alone puts it, was led astray by a change nearby.
    expected = move(starts, matrix)
    staying = _at(cv2.blur(cv2.absdiff(after.grey, aligned), (WINDOW, WINDOW)), expected) < misfits
    slips = ends - expected
    slips[staying & (np.hypot(*slips.T) > 1)] = 0
    return Motion(np.vstack([matrix, (0, 0, 1)]), expected + slips, slips)


def euclidean(before: Scene, after: Scene, guess: np.ndarray) -> np.ndarray | None:
    """Shift and roll by ECC, as a 2×3 matrix, begun from a guess; None where it does not converge."""
    centre = np.divide(before.grey.shape[::-1], 2)
    roll = guess[:2, :2] / np.linalg.det(guess[:2, :2]) ** 0.5
    start = np.c_[roll, (guess[:2] @ (*centre, 1) - roll @ centre) / 2].astype(np.float32)
    template, picture = _detail(before), _detail(after)
    tissue = after.tissue[::2, ::2].astype(np.uint8)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1e-3)
    try:
        likeness, matrix = cv2.findTransformECC(template, picture, start, cv2.MOTION_EUCLIDEAN, criteria, tissue, 1)
    except cv2.error:  # its only way to say that it did not converge
        return None
    return matrix * (1, 1, 2) if likeness >= LEAST_LIKENESS else None


def _detail(scene: Scene) -> np.ndarray:
    """Half the size, for a quarter of the cost, and without the fall of the light, which moves with the scope."""
    grey = cv2.pyrDown(scene.grey.astype(np.float32))
    return (grey - cv2.blur(grey, (5, 5))) * scene.tissue[::2, ::2]


def _track(before: Scene, after: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Evenly spread points of tissue, where they went, and by how many grey levels they differ there."""
    step = max(2, round((np.count_nonzero(before.tissue) / MOST_POINTS) ** 0.5))
    starts = (points_of(before.tissue[step // 2 :: step, step // 2 :: step]) * step + step // 2).astype(np.float32)
    if not len(starts):
        return starts, starts, starts
    ends, found, misfits = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, starts, starts.copy(), winSize=(WINDOW, WINDOW), maxLevel=3
    )
    kept = found.ravel().astype(bool) & _at(after.tissue, ends) & _at(after.tissue, starts)
    return starts[kept], ends[kept], misfits.ravel()[kept]


def _at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = np.clip(points.round(), 0, np.subtract(image.shape[::-1], 1)).astype(int).T
    return image[y, x]


def _shared_tissue(before: Scene, after: Scene, matrix: np.ndarray) -> np.ndarray:
    return after.tissue & (cv2.warpAffine(before.tissue * np.uint8(255), matrix, after.grey.shape[::-1]) == 255)
