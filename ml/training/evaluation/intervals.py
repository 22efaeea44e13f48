"""Confidence intervals for Dice.

The unit is the case, since frames of one case are near copies. Test sets have few cases of very unequal size, for
which a bootstrap is too narrow, so this is a jackknife with Student's t.
"""

from collections.abc import Sequence

import numpy as np

from ml.training.evaluation.result import Interval
from ml.training.metrics import Confusion

MIN_CASES = 3
CONFIDENCE = 0.95


def dice_interval(cases: Sequence[Confusion]) -> Interval | None:
    defined = [case for case in cases if case.dice is not None]
    if len(defined) < MIN_CASES:
        return None
    return _jackknife_interval(_dice(sum(defined, Confusion())), _leave_one_out_dice(defined), defined, lowest=0)


def dice_difference(pairs: Sequence[tuple[Confusion, Confusion]]) -> tuple[float, Interval | None]:
    """Return the first model's pooled Dice minus the second's, with its interval. Each pair is one case."""
    first, second = zip(*pairs, strict=True)
    difference = _dice(sum(first, Confusion())) - _dice(sum(second, Confusion()))
    if len(pairs) < MIN_CASES:
        return difference, None
    without_each = _leave_one_out_dice(first) - _leave_one_out_dice(second)
    return difference, _jackknife_interval(difference, without_each, [a + b for a, b in pairs], lowest=-1)


def student_t(freedom: float) -> float:
    """Return the two-sided critical value. This is too little to justify a dependency on SciPy.

    With t = √freedom × tan(angle), the density is cos(angle) ** (freedom − 1).
    """
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(CONFIDENCE * mass[-1], mass, edges[1:])))


def _dice(counts: Confusion) -> float:
    """Return Dice, or 0 if it is undefined. With nothing labelled, any other model scores 0, so this makes a tie."""
    return counts.dice or 0.0


def _leave_one_out_dice(cases: Sequence[Confusion]) -> np.ndarray:
    total = sum(cases, Confusion())
    return np.array([_dice(total - case) for case in cases])


def _jackknife_interval(
    estimate: float, without_each: np.ndarray, cases: Sequence[Confusion], lowest: float
) -> Interval:
    error = float(np.sqrt((len(cases) - 1) * without_each.var()))
    # A few large cases among many small ones are worth few: Kish's effective number. Counting all errs twice as often.
    weights = np.array([2 * case.tp + case.fp + case.fn for case in cases], float)
    margin = error * student_t(max(weights.sum() ** 2 / (weights**2).sum() - 1, 1))
    return max(lowest, estimate - margin), min(1.0, estimate + margin)
