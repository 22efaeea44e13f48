import numpy as np

from ml.analysis.flicker import Steadier
from tests.ml.analysis.cases import SIZE, XS, YS, operation


def masks(frames, interval_s=0.04):
    steady = Steadier()
    return [steady(n * interval_s, rgb, {"blood": np.float32(p)})["blood"] > 0.5 for n, (rgb, p) in enumerate(frames)]


def blip():
    return [(operation(), np.full(SIZE[::-1], level)) for level in (0.1, 0.1, 0.9, 0.1)]


def test_a_blip_on_a_still_picture_is_held_back():
    assert not np.any(masks(blip()))


def test_frames_far_apart_are_left_alone():
    assert masks(blip(), interval_s=0.3)[2].all()


def test_a_moving_instrument_leaves_no_trail():
    truths = {tip: (tip > XS) & (YS >= 20) & (YS < 40) for tip in (40, 60, 80, 100, 70, 30)}
    for found, truth in zip(
        masks((operation(tip=tip), truth) for tip, truth in truths.items()), truths.values(), strict=True
    ):
        assert (found != truth).sum() < 0.02 * truth.sum()
