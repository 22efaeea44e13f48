"""Which frames a model would learn most from: those that it doubts, and that differ from one another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ml.datasets.copies import ALIKE

APART_S = 1.0


@dataclass(frozen=True)
class Candidate:
    number: int
    time_s: float
    doubt: float
    fingerprint: np.ndarray  # as `ml.datasets.copies` makes it


def doubt_of(probabilities: Iterable[np.ndarray], field: np.ndarray) -> float:
    """From 0, where the model is sure of every pixel in the field, to 1, where each is a toss-up."""
    unsure = np.maximum.reduce([4 * chance * (1 - chance) for chance in probabilities])
    return float(unsure[field].mean())


def choose(candidates: Sequence[Candidate], taken: Sequence[Candidate], count: int) -> list[Candidate]:
    """Up to `count`, best first. Each discounts the frames that resemble it, and rules out its near copies."""
    if not candidates:
        return []
    prints = np.stack([candidate.fingerprint for candidate in candidates])
    times, doubts = np.array([(candidate.time_s, candidate.doubt) for candidate in candidates]).T
    flat = ~prints.any(axis=1)  # such as a lens covered in blood: they have no detail to tell them apart

    def likeness(other: Candidate) -> np.ndarray:
        alike = prints @ other.fingerprint if other.fingerprint.any() else flat
        return np.where(abs(times - other.time_s) < APART_S, 1, alike)

    nearest = np.maximum.reduce([np.zeros(len(candidates)), *map(likeness, taken)])
    chosen: list[Candidate] = []
    while len(chosen) < count and (allowed := nearest < ALIKE).any():
        chosen.append(candidates[np.where(allowed, doubts * (1 - nearest), -1).argmax()])
        nearest = np.maximum(nearest, likeness(chosen[-1]))
    return chosen
