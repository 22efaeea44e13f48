import numpy as np

from ml.training.augment.outside import move_outside
from tests.ml.training.augment.test_blood import FAT, fat


def moved(seed):
    scene = fat()
    scene.labels["blood"][60:80, 60:80] = 1
    move_outside(scene, np.random.default_rng(seed))
    return scene


def test_no_tissue_or_blood_is_left():
    for scene in map(moved, range(40)):
        assert not scene.inside
        assert not scene.labels["blood"].any()
        assert scene.image.dtype == np.float32
        assert np.mean(abs(scene.image - FAT).max(axis=2) < 0.03) < 0.1


def test_instruments_mostly_stay_and_keep_their_masks():
    kept = [scene for scene in map(moved, range(40)) if scene.instrument.any()]
    assert 20 < len(kept) < 40
    for scene in kept:
        assert np.array_equal(scene.instrument, fat().instrument)
        assert np.ptp(scene.image[:15, 25:], axis=(0, 1)).max() < 0.01
