"""Finds frames that are near copies of one another."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

SIDE = 16
ALIKE = 0.8  # frames of different operations were seen to reach 0.74, and copies saved again no less than 0.95
BLANK = 0.5  # grey levels
BLOCK = 256


def fingerprint(rgb: np.ndarray) -> np.ndarray:
    """A unit vector that survives resizing, compression and changes of brightness; zero for a blank frame.

    It keeps the detail of the picture's middle, since all of a scope's frames share their border and their shading.
    """
    height, width = rgb.shape[:2]
    middle = rgb[height // 5 : height - height // 5, width // 4 : width - width // 4]
    small = cv2.resize(middle, (SIDE, SIDE), interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel()
    if detail.std() < BLANK:
        return np.zeros_like(detail)
    detail = np.sign(detail) * np.sqrt(np.abs(detail))  # or one strong edge would outweigh all else
    detail -= detail.mean()
    return detail / np.linalg.norm(detail)


def near_copies(fingerprints: np.ndarray, sides: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs each frame with its closest near copy on a larger side, if it has one.

    Sides are compared a block of frames at a time, as one matrix product, and never within themselves.
    """
    _, side, sizes = np.unique(sides, return_inverse=True, return_counts=True)
    order = np.lexsort((side, -sizes[side]))
    ordered, side = fingerprints[order], side[order]
    starts = np.flatnonzero(np.diff(side, prepend=-1))
    before = np.repeat(starts, np.diff(starts, append=len(side)))  # for each frame, where its own side starts
    for start in range(sizes.max(), len(order), BLOCK):
        limits = before[start : start + BLOCK]
        likeness = ordered[start : start + BLOCK] @ ordered[: limits[-1]].T
        for row, limit in enumerate(limits):
            closest = likeness[row, :limit].argmax()
            if likeness[row, closest] >= ALIKE:
                yield int(order[start + row]), int(order[closest])
