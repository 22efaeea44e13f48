"""Which frames a model would learn most from: those that it doubts, and that differ from one another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.datasets.copies import ALIKE, fingerprint

APART_S = 1.0
THUMBNAIL = (16, 10)
SAME_VIEW = 15  # levels between two thumbnails (root mean square), as when the scope has barely moved


@dataclass(frozen=True)
class Candidate:
    number: int
    time_s: float
    doubt: float
    detail: np.ndarray  # tells a copy under another light
    thumbnail: np.ndarray  # tells one that has shifted a little, or has no detail

    @classmethod
    def of(cls, number: int, time_s: float, rgb: np.ndarray) -> "Candidate":
        thumbnail = cv2.resize(rgb, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(number, time_s, 0, fingerprint(rgb), thumbnail.ravel())


def doubt_of(probabilities: Iterable[np.ndarray], field: np.ndarray) -> float:
    """From 0, where the model is sure of every pixel in the field, to 1, where each is a toss-up."""
    unsure = np.maximum.reduce([4 * chance * (1 - chance) for chance in probabilities])
    return float(unsure[field].mean())


def choose(candidates: Sequence[Candidate], taken: Sequence[Candidate], count: int) -> list[Candidate]:
    """Up to `count`, best first. Each discounts the frames that resemble it, and rules out its near copies."""
    if not candidates:
        return []
    details = np.stack([candidate.detail for candidate in candidates])
    thumbnails = np.stack([candidate.thumbnail for candidate in candidates])
    times, doubts = np.array([(candidate.time_s, candidate.doubt) for candidate in candidates]).T

    def likeness(other: Candidate) -> np.ndarray:
        distance = np.sqrt(np.mean((thumbnails - other.thumbnail) ** 2, axis=1))
        alike = np.maximum(details @ other.detail, 1 - (1 - ALIKE) * distance / SAME_VIEW)
        return np.where(abs(times - other.time_s) < APART_S, 1, alike)

    nearest = np.maximum.reduce([np.zeros(len(candidates)), *map(likeness, taken)])
    chosen: list[Candidate] = []
    while len(chosen) < count and (allowed := nearest < ALIKE).any():
        chosen.append(candidates[int(np.where(allowed, doubts * (1 - nearest), -1).argmax())])
        nearest = np.maximum(nearest, likeness(chosen[-1]))
    return chosen
