from collections import Counter
from pathlib import Path

import pytest

from ml.datasets.sample import Sample
from ml.datasets.splits import split_by_case
from ml.errors import BadInput


def frames(split=None, **cases):
    return [
        Sample(f"{case}{number}", Path("a.jpg"), dict, case.replace("_", "-"), split=split)
        for case, count in cases.items()
        for number in range(count)
    ]


def sides(samples, **arguments):
    return {(sample.case, sample.split) for sample in split_by_case(samples, **arguments)}


@pytest.mark.parametrize("seed", range(5))
def test_validation_gets_whole_cases_near_the_target_fraction(seed):
    samples = frames(**{f"op{size}": size for size in range(5, 25)})
    assert len(sides(samples, seed=seed)) == 20
    assert Counter(s.split for s in split_by_case(samples, seed=seed))["val"] == pytest.approx(len(samples) / 5, abs=12)
    assert sides(samples[::-1], seed=seed) == sides(samples, seed=seed)


def test_of_two_cases_the_larger_is_trained_on():
    assert sides(frames(a=50, b=60)) == {("a", "val"), ("b", "train")}


def test_a_sets_own_splits_stay():
    samples = frames("train", a=1, b=2) + frames("test", c=9)
    assert sides(samples) == {("a", "val"), ("b", "train"), ("c", "test")}
    assert split_by_case(samples + frames("val", d=1)) == samples + frames("val", d=1)


def test_synthetic_frames_are_only_trained_on():
    assert sides(frames("val", synthetic_1=3) + frames(a=9)) == {("synthetic-1", "train"), ("a", "val")}


@pytest.mark.parametrize(
    ("samples", "advice"),
    [(frames(a=9), "CASE__FRAME"), (frames("test", a=1, b=1), "--resplit"), (frames(synthetic_1=9), "Add real")],
)
def test_a_set_that_cannot_be_split_gets_advice(samples, advice):
    with pytest.raises(BadInput, match=advice):
        split_by_case(samples)
