import numpy as np

from ml.datasets.sample import IGNORE
from ml.training.augment.camera import underexposure
from tests.ml.training.augment.test_blood import FAT, fat


def underexposed(seed):
    scene = fat()
    scene.image[40:60, 40:60], scene.image[80:100, 40:60] = (0.5, 0.05, 0.05), (0.025, 0, 0)
    scene.labels["blood"][40:60, 40:60] = scene.labels["blood"][80:100, 40:60] = 1
    underexposure(scene, np.random.default_rng(seed))
    return scene


def test_underexposure_ranges_from_slight_to_a_third_of_the_light():
    left = [underexposed(seed).image[60, 120, 0] / FAT[0] for seed in range(40)]
    assert 0.25 < min(left) < 0.35
    assert 0.8 < max(left) <= 1


def test_blood_that_sinks_into_black_is_ignored_and_the_rest_is_kept():
    for scene in map(underexposed, range(10)):
        assert (scene.labels["blood"][40:60, 40:60] == 1).all()
        assert (scene.labels["blood"][80:100, 40:60] == IGNORE).all()
        assert np.array_equal(scene.instrument, fat().instrument)
