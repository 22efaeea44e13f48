import numpy as np
import pytest

from default_model.labels import OUTLINES, blood_label, instrument_label
from ml.datasets.sample import IGNORE

SHAPE = 100, 200


def box(left, right, top=30, bottom=70):
    """Return the outline of a box that is given in pixels."""
    return [left * 5, top * 10, right * 5, top * 10, right * 5, bottom * 10, left * 5, bottom * 10]


@pytest.fixture
def label(monkeypatch):
    def label(outlines, **given):
        monkeypatch.setitem(OUTLINES, "case__1", outlines)
        return blood_label("case__1", SHAPE, given)

    return label


def test_a_frame_with_no_outline_has_no_blood():
    assert not blood_label("unlisted__1", SHAPE, {}).any()


def test_an_outline_is_filled_and_its_edge_is_ignored(label):
    assert label({"blood": [box(30, 70)]})[50, [28, 29, 30, 70, 71, 72]].tolist() == [0, IGNORE, 1, 1, IGNORE, 0]


def test_an_outline_within_another_is_a_hole(label):
    assert label({"blood": [box(20, 120), box(60, 80, 40, 60)]})[50, [40, 70, 100]].tolist() == [1, 0, 1]


def test_blood_counts_within_an_unsure_area(label):
    assert label({"unsure": [box(20, 120)], "blood": [box(30, 70)]})[50, [50, 100, 150]].tolist() == [1, IGNORE, 0]


def test_the_datasets_own_labels_override_the_outlines(label):
    instrument, blood = np.zeros((2, *SHAPE), np.uint8)
    instrument[45:55], blood[:5] = 1, 1
    found = label({"blood": [box(30, 70)]}, instrument=instrument, blood=blood)
    assert found[[0, 40, 50], 50].tolist() == [1, IGNORE, 0]


def test_only_an_instrument_that_the_mask_plainly_misses_is_ignored():
    probability, given = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.uint8)
    probability[:20], given[:15] = 1, 1  # labelled, though narrower than predicted
    probability[40:50] = 1  # missed
    probability[70:80] = 0.6  # a weak prediction
    assert instrument_label(probability, given)[[5, 18, 45, 75], 0].tolist() == [1, 0, IGNORE, 0]


def test_with_no_mask_only_confident_predictions_become_labels():
    assert instrument_label(np.array([[0.02, 0.5, 0.98]]), None).tolist() == [[0, IGNORE, 1]]


def test_every_outline_is_a_polygon_within_its_frame():
    for outlines in OUTLINES.values():
        assert outlines.keys() <= {"blood", "unsure"}
        for corners in (np.reshape(outline, (-1, 2)) for kind in outlines.values() for outline in kind):
            assert len(corners) >= 3
            assert 0 <= corners.min() <= corners.max() <= 1000


def test_only_training_frames_are_outlined(footage):
    folders = ("frames/train/*", "more-frames/mixed", "more-frames/intermountain-inside")
    assert OUTLINES.keys() <= {image.stem for folder in folders for image in footage.glob(f"{folder}/images/*")}
