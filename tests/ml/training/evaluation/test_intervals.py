import numpy as np
import pytest
from scipy import stats

from ml.training.evaluation.intervals import dice_difference, dice_interval, student_t
from ml.training.metrics import Confusion


def case(dice, size=10_000):
    wrong = round(size * (1 - dice))
    return Confusion(tp=size - wrong, fp=wrong, fn=wrong, tn=size)


@pytest.mark.parametrize("freedom", [1, 1.3, 2, 5, 30, 5000])
def test_student_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)


def test_on_cases_of_one_size_it_is_the_paired_t_test():
    new, old = [0.81, 0.62, 0.93, 0.74], [0.78, 0.61, 0.85, 0.70]
    difference, interval = dice_difference([(case(a), case(b)) for a, b in zip(new, old, strict=True)])
    assert difference == pytest.approx(0.04)
    assert interval == pytest.approx(tuple(stats.ttest_rel(new, old).confidence_interval()), abs=1e-4)


@pytest.mark.parametrize("cases", [3, 12])
def test_equal_models_are_rarely_told_apart_on_unequal_cases(cases):
    rng = np.random.default_rng(0)
    wrong_verdicts = 0
    for _ in range(500):
        sizes, difficulty = rng.lognormal(9, 1, cases).astype(int), rng.uniform(0.6, 0.85, cases)
        pairs = [[case(d + rng.normal(0, 0.03), n) for _ in "ab"] for n, d in zip(sizes, difficulty, strict=True)]
        low, high = dice_difference(pairs)[1]
        wrong_verdicts += not low <= 0 <= high
    assert wrong_verdicts / 500 < 0.06


def test_cases_with_nothing_to_find_do_not_narrow_the_interval():
    cases, empty = [case(0.7), case(0.8), case(0.75)], [Confusion(tn=100)] * 20
    assert dice_interval(cases + empty) == dice_interval(cases)
    assert dice_interval(cases[:2] + empty) is None
