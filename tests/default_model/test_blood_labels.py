from pathlib import Path

import numpy as np
import pytest

from default_model.blood_labels import OUTLINES, label_blood
from ml.datasets.sample import IGNORE, Sample


def box(left, right):
    """From column `left` to `right`, over the rows that the marks are in."""
    return [left * 5, 300, right * 5, 300, right * 5, 700, left * 5, 700]


@pytest.fixture
def label(monkeypatch):
    """Labels tissue with blood in columns 30 to 70, and a faint stain in 130 to 170."""

    def label(outlines, **labels):
        monkeypatch.setitem(OUTLINES, "case__1", outlines)
        image = np.full((100, 200, 3), (200, 130, 120), np.uint8)
        image[:, :10], image[30:70, 30:70], image[30:70, 130:170] = 0, (140, 15, 20), (190, 100, 100)
        sample = Sample("", Path("case__1.jpg"), dict, "case")
        return label_blood(sample, image, {"instrument": np.zeros((100, 200), np.uint8)} | labels)

    return label


def test_red_that_was_not_outlined_is_no_blood(label):
    assert not label({}).any()


def test_where_a_pools_outline_and_its_colour_disagree_it_is_in_doubt(label):
    assert label({"pool": [box(34, 75)]})[50, [25, 31, 36, 50, 73, 78]].tolist() == [0, IGNORE, 1, 1, IGNORE, 0]


def test_the_middle_of_a_pool_is_blood_whatever_its_colour(label):
    assert label({"pool": [box(80, 120)]})[50, 100] == 1


def test_in_a_patchy_stretch_plain_blood_is_labelled_and_pale_red_is_in_doubt(label):
    assert label({"patchy": [box(20, 180)]})[50, [50, 100, 150]].tolist() == [1, 0, IGNORE]


def test_a_pool_counts_within_an_unsure_stretch(label):
    assert label({"unsure": [box(20, 120)], "pool": [box(30, 70)]})[50, [50, 100, 150]].tolist() == [1, IGNORE, 0]


def test_the_annotators_word_stands(label):
    instrument, blood = np.zeros((2, 100, 200), np.uint8)
    instrument[45:55], blood[:5] = 1, 1
    found = label({"pool": [box(30, 70)]}, instrument=instrument, blood=blood)
    assert found[[0, 40, 50], 50].tolist() == [1, IGNORE, 0]


def test_every_outline_is_a_polygon_within_its_frame():
    for outlines in OUTLINES.values():
        assert outlines.keys() <= {"pool", "patchy", "unsure"}
        for corners in (np.reshape(outline, (-1, 2)) for kind in outlines.values() for outline in kind):
            assert len(corners) >= 3
            assert 0 <= corners.min() <= corners.max() <= 1000
