from dataclasses import replace

import numpy as np
import pytest

from default_model.blood_labels import label_blood
from default_model.calibrate import FOUND, calibrate, strictest_cut
from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.segment.stills import predict_image
from tests.ml.training.tiny import drawn_samples


def test_the_cut_finds_the_share_with_each_source_equal_and_leaves_instruments_alone(tmp_path):
    small, large, train = drawn_samples(tmp_path / "frames", cases=["a"])
    everywhere = {"blood": np.ones((64, 64), np.uint8)}
    val = [replace(small, split="val"), replace(large, split="val", source="large", read_labels=everywhere.copy)]
    unread = replace(train, split="train", read_labels=pytest.fail)
    before, after = Segmenter(open_bundle()), Segmenter(calibrate(open_bundle(), [*val, unread], tmp_path / "out"))
    shares = []
    for sample in val:
        old, new = (predict_image(each, read_image(sample.image)).probabilities for each in (before, after))
        shares.append(np.mean(new["blood"][0][sample.read_labels()["blood"] == 1] > 0.5))
        np.testing.assert_allclose(new["instrument"], old["instrument"], atol=0.01)
    assert np.mean(shares) == pytest.approx(FOUND, abs=0.02)


def test_the_packaged_model_is_calibrated(footage):
    def labelled(sample):
        blood = label_blood(sample, read_image(sample.image), sample.read_labels())
        return replace(sample, read_labels={"blood": blood}.copy)

    with open_dataset(footage / "frames" / "val") as samples:
        assert strictest_cut(Segmenter(open_bundle()), map(labelled, samples)) == pytest.approx(0.5, abs=0.02)
