import numpy as np

from ml.training.augment.outside import MAX_INSET_SHARE, add_inset, move_outside
from ml.training.augment.scene import Scene
from tests.ml.training.augment.test_blood import FAT, fat

BLOOD = np.float32([0.5, 0.02, 0.02])


def moved(seed):
    scene = fat()
    scene.image[60:80, 60:80], scene.labels["blood"][60:80, 60:80] = BLOOD, 1
    move_outside(scene, np.random.default_rng(seed))
    return scene


def test_most_of_the_tissue_is_replaced():
    for scene in map(moved, range(40)):
        assert not scene.inside
        assert scene.image.dtype == np.float32
        assert np.mean(abs(scene.image - FAT).max(axis=2) < 0.01) < 0.6


def test_blood_stays_labelled_only_where_a_wound_shows_it():
    bloody = [scene for scene in map(moved, range(60)) if (scene.labels["blood"] == 1).sum() > 50]  # no slivers
    assert 3 < len(bloody) < 40
    for scene in bloody:
        red, green, _ = np.median(scene.image[scene.labels["blood"] == 1], axis=0)
        assert green < 0.5 * red


def test_instruments_mostly_stay_and_keep_their_masks():
    kept = [scene for scene in map(moved, range(40)) if scene.instrument.any()]
    assert 20 < len(kept) < 40
    for scene in kept:
        assert np.array_equal(scene.instrument, fat().instrument)
        assert np.ptp(scene.image[:15, 25:], axis=(0, 1)).max() < 0.01


def test_a_frame_is_outside_only_if_its_inset_is_large():
    room, sides = Scene(np.ones((120, 160, 3), np.float32), {}, inside=False), set()
    for seed in range(20):
        add_inset(scene := fat(), room, np.random.default_rng(seed))
        inset = (scene.image > 0.99).all(axis=2)
        assert scene.inside == (inset.mean() < MAX_INSET_SHARE)
        assert not scene.instrument[inset].any()
        sides.add(scene.inside)
    assert sides == {True, False}
