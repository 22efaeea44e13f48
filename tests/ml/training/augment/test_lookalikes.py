import numpy as np
import pytest

from ml.training.augment.clutter import tubes
from ml.training.augment.instruments import camouflage_instruments
from tests.ml.training.augment.test_blood import FAT, fat


@pytest.mark.parametrize("seed", range(5))
def test_a_tube_is_no_instrument_and_hides_the_blood_under_it(seed):
    scene, plain = fat(), fat()
    scene.labels["blood"][~scene.instrument] = 1
    tubes(scene, np.random.default_rng(seed))
    assert np.array_equal(scene.labels["instrument"] == 1, plain.instrument)
    assert (scene.labels["blood"][~plain.instrument] != 1).any()


@pytest.mark.parametrize("seed", range(5))
def test_camouflage_moves_the_instruments_hue_towards_the_tissues_and_nothing_else(seed):
    scene, plain = fat(), fat()
    camouflage_instruments(scene, np.random.default_rng(seed))
    red, _, blue = scene.image[10, 90]
    assert FAT[2] / FAT[0] < blue / red < 0.85
    assert np.array_equal(scene.image[~plain.instrument], plain.image[~plain.instrument])
    assert np.array_equal(scene.instrument, plain.instrument)
