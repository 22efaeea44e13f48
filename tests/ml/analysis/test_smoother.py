import numpy as np

from ml.analysis.model_masks import TemporalSmoother
from tests.ml.analysis.cases import SIZE, XS, YS, operation


def masks(frames, interval_s=0.04):
    smooth = TemporalSmoother().update
    return [smooth(n * interval_s, rgb, {"blood": np.float32(p)})["blood"] > 0.5 for n, (rgb, p) in enumerate(frames)]


def spike():
    return [(operation(), np.full(SIZE[::-1], level)) for level in (0.1, 0.1, 0.9, 0.1)]


def test_a_one_frame_spike_on_a_still_image_is_suppressed():
    assert not np.any(masks(spike()))


def test_frames_far_apart_are_not_smoothed():
    assert masks(spike(), interval_s=0.3)[2].all()


def test_a_moving_instrument_leaves_no_trail():
    truths = {tip: (tip > XS) & (YS >= 20) & (YS < 40) for tip in (40, 60, 80, 100, 70, 30)}
    for found, truth in zip(
        masks((operation(tip=tip), truth) for tip, truth in truths.items()), truths.values(), strict=True
    ):
        assert (found != truth).sum() < 0.02 * truth.sum()
