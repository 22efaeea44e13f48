from pathlib import Path

import numpy as np

from default_model.blood_labels import CHOICES, OUTLINES, label_blood
from ml.datasets.sample import IGNORE, Sample


def label(source, case, frame="000001", **labels):
    image = np.full((100, 200, 3), (200, 130, 120), np.uint8)
    image[:, :10], image[30:70, 30:70], image[30:70, 130:170] = 0, (140, 15, 20), (160, 72, 75)
    sample = Sample("", Path(f"{case}__{frame}.jpg"), dict, case, source)
    return label_blood(sample, image, {"instrument": np.zeros((100, 200), np.uint8)} | labels)


def test_plain_blood_is_labelled_and_pale_red_is_left_in_doubt():
    assert label("robustmis", "prokto2")[50, [50, 100, 150]].tolist() == [1, 0, IGNORE]


def test_a_frame_chosen_as_bloodless_has_none():
    assert not label("robustmis", "prokto2", CHOICES["cases"]["prokto2"]["bloodless"][0]).any()


def test_the_annotators_word_stands():
    marked = np.zeros((100, 200), np.uint8)
    marked[:5] = 1
    assert np.array_equal(label("cholecseg8k", "video09", blood=marked), marked)


def test_an_outline_is_blood_inside_and_in_doubt_around_it(monkeypatch):
    monkeypatch.setitem(OUTLINES, "v072__000001", [[40, 10, 60, 10, 60, 90, 40, 90]])
    assert label("endoscapes", "v072")[50, [100, 125, 150]].tolist() == [1, IGNORE, 0]
