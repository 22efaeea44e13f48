"""Near-duplicate detection for frames."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

FINGERPRINT_SIZE = (16, 16)
MIN_DUPLICATE_SIMILARITY = 0.8  # measured: different operations reach 0.74, and re-saved copies at least 0.95
MIN_DETAIL = 0.5  # grey levels
BLOCK_FRAMES = 256


def fingerprint(rgb: np.ndarray) -> np.ndarray:
    """Return a unit vector that describes an image, or zeros for a blank image.

    It is robust to resizing, compression and brightness. It uses only the detail of the centre, because all frames from
    one endoscope share their border and shading.
    """
    height, width = rgb.shape[:2]
    middle = rgb[height // 5 : height - height // 5, width // 4 : width - width // 4]
    small = cv2.resize(middle, FINGERPRINT_SIZE, interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel()
    if detail.std() < MIN_DETAIL:
        return np.zeros_like(detail)
    detail = np.sign(detail) * np.sqrt(np.abs(detail))  # so that one strong edge does not dominate
    detail -= detail.mean()
    return detail / np.linalg.norm(detail)


def find_near_duplicates(fingerprints: np.ndarray, groups: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield index pairs of each frame and its closest near duplicate, if any, in a larger group (split or case)."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((group, -sizes[group]))
    ordered, group = fingerprints[order], group[order]
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    before = np.repeat(starts, np.diff(starts, append=len(group)))  # for each frame, where its group starts
    for start in range(sizes.max(), len(order), BLOCK_FRAMES):
        limits = before[start : start + BLOCK_FRAMES]
        similarity = ordered[start : start + BLOCK_FRAMES] @ ordered[: limits[-1]].T
        for row, limit in enumerate(limits):
            closest = similarity[row, :limit].argmax()
            if similarity[row, closest] >= MIN_DUPLICATE_SIMILARITY:
                yield int(order[start + row]), int(order[closest])
