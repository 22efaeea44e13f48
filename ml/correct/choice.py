"""Selects the frames that a model would learn most from: uncertain ones that differ from each other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.datasets.duplicates import MIN_DUPLICATE_SIMILARITY, fingerprint

MIN_SEPARATION_S = 1.0
THUMBNAIL = (16, 10)
SAME_VIEW = 15  # RMS difference between two thumbnails, in levels, when the scope has barely moved


@dataclass(frozen=True)
class Candidate:
    number: int
    time_s: float
    uncertainty: float
    detail: np.ndarray  # matches a duplicate under different lighting
    thumbnail: np.ndarray  # matches a duplicate that has shifted slightly or has no detail

    @classmethod
    def from_frame(cls, number: int, time_s: float, rgb: np.ndarray) -> "Candidate":
        thumbnail = cv2.resize(rgb, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(number, time_s, 0, fingerprint(rgb), thumbnail.ravel())


def mean_uncertainty(probabilities: Iterable[np.ndarray], field: np.ndarray) -> float:
    """Return the mean uncertainty in the field: 0 if all probabilities are 0 or 1, and 1 if all are 0.5."""
    unsure = np.maximum.reduce([4 * p * (1 - p) for p in probabilities])
    return float(unsure[field].mean())


def select_diverse(candidates: Sequence[Candidate], taken: Sequence[Candidate], count: int) -> list[Candidate]:
    """Return up to `count` candidates, best first. Each choice penalises similar frames and excludes duplicates."""
    if not candidates:
        return []
    details = np.stack([candidate.detail for candidate in candidates])
    thumbnails = np.stack([candidate.thumbnail for candidate in candidates])
    times, uncertainties = np.array([(candidate.time_s, candidate.uncertainty) for candidate in candidates]).T

    def similarity(other: Candidate) -> np.ndarray:
        distance = np.sqrt(np.mean((thumbnails - other.thumbnail) ** 2, axis=1))
        alike = np.maximum(details @ other.detail, 1 - (1 - MIN_DUPLICATE_SIMILARITY) * distance / SAME_VIEW)
        return np.where(abs(times - other.time_s) < MIN_SEPARATION_S, 1, alike)

    nearest = np.maximum.reduce([np.zeros(len(candidates)), *map(similarity, taken)])
    chosen: list[Candidate] = []
    while len(chosen) < count and (allowed := nearest < MIN_DUPLICATE_SIMILARITY).any():
        chosen.append(candidates[int(np.where(allowed, uncertainties * (1 - nearest), -1).argmax())])
        nearest = np.maximum(nearest, similarity(chosen[-1]))
    return chosen
