import numpy as np
import pytest

from ml.training.augment.blood import darken_blood, paint_blood, paint_decoys, paste_blood
from ml.training.augment.scene import Scene

FAT = np.float32([0.85, 0.65, 0.45])


def fat():
    """Fat between a black border and an instrument."""
    image, instrument = np.tile(FAT, (120, 160, 1)), np.zeros((120, 160), np.uint8)
    image[:, :20], image[:20, 20:], instrument[:20, 20:] = 0, 0.4, 1
    return Scene(image, {"instrument": instrument, "blood": np.zeros_like(instrument)})


@pytest.mark.parametrize("seed", range(20))
def test_the_mask_is_where_the_paint_is(seed):
    scene = fat()
    paint_blood(scene, np.random.default_rng(seed))
    label, redness = scene.labels["blood"], scene.image[..., 1] / (scene.image[..., 0] + 1e-6)
    tissue = (slice(25, None), slice(25, None))
    assert np.all(redness[tissue][label[tissue] == 0] > 0.55)  # a faint stain is background
    assert not (label == 1).any() or np.median(redness[label == 1]) < 0.5
    assert not (label[:, :17] == 1).any()
    assert not label[scene.instrument].any()


def test_paint_ranges_from_a_spot_to_the_whole_view():
    shares = []
    for seed in range(60):
        paint_blood(scene := fat(), np.random.default_rng(seed))
        shares.append(np.mean(scene.labels["blood"] == 1))
    assert min(shares) < 0.03
    assert max(shares) > 0.6


def test_decoys_are_never_blood():
    for seed in range(10):
        paint_decoys(scene := fat(), np.random.default_rng(seed))
        assert not scene.labels["blood"].any()


def test_pasted_blood_brings_its_label_and_passes_under_instruments():
    pasted = 0
    for seed in range(10):
        scene, donor = fat(), fat()
        donor.image[10:70, 60:120], donor.labels["blood"][10:70, 60:120] = (0.5, 0.05, 0.05), 1
        paste_blood(scene, donor, np.random.default_rng(seed))
        label, redness = scene.labels["blood"], scene.image[..., 1] / (scene.image[..., 0] + 1e-6)
        assert np.all(redness[label == 1] < 0.45)
        assert np.all(redness[25:, 25:][label[25:, 25:] == 0] > 0.5)
        assert not label[:18].any()
        pasted += label[40, 90] == 1
    assert 5 < pasted < 10


def test_only_labelled_blood_is_darkened():
    scene = fat()
    scene.labels["blood"][40:100, 60:120] = 1
    darken_blood(scene, np.random.default_rng(0))
    assert (scene.image[45:95, 65:115].mean(axis=(0, 1)) < 0.9 * FAT).all()
    assert np.array_equal(scene.image[:, 130:], fat().image[:, 130:])
    assert scene.labels["blood"].sum() == 60 * 60
