"""What the packaged weights do on real frames."""

from itertools import islice

import av
import numpy as np
import pytest

from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.segment.stills import predict_image, segment_image
from ml.training.metrics import Confusion, confusion

BORDER = 25
CHANGES = {
    "dim": lambda rgb: rgb * 0.3,
    "smoky": lambda rgb: rgb * 0.5 + 75 * (rgb.max(axis=2, keepdims=True) > BORDER),
}


@pytest.fixture(scope="module")
def segmenter():
    return Segmenter(open_bundle(), threads=1)


@pytest.fixture(scope="module")
def clear_masks(footage, segmenter):
    paths = sorted((footage / "frames" / "val").glob("*/images/*.jpg"))
    return {path: segment_image(segmenter, read_image(path)) for path in paths}


@pytest.mark.parametrize("change", CHANGES)
def test_a_dim_or_smoky_view_gets_much_the_masks_of_a_clear_one(segmenter, clear_masks, change):
    totals = dict.fromkeys(segmenter.card.classes, Confusion())
    for path, masks in clear_masks.items():
        changed = segment_image(segmenter, CHANGES[change](read_image(path)).round().astype(np.uint8))
        for name, clear in masks.items():
            totals[name] += confusion(changed[name], clear.astype(np.uint8))
    assert min(total.dice for total in totals.values()) > 0.85


def test_blood_matches_the_outlines_of_many_operations_and_is_not_overmarked(footage, segmenter):
    total = Confusion()
    with open_dataset(footage / "more-frames" / "dabber") as samples:
        for sample in samples:
            mask = segment_image(segmenter, read_image(sample.image))["blood"]
            total += confusion(mask, sample.read_labels()["blood"])
    assert total.dice > 0.7
    assert total.fp < 1.2 * total.fn


@pytest.mark.parametrize(
    ("clip", "step", "inside"), [("outside/room-camera.mp4", 30, False), ("clips/pool-and-smoke.avi", 1, True)]
)
def test_a_wound_among_drapes_is_outside_and_blood_or_smoke_is_inside(footage, segmenter, clip, step, inside):
    with av.open(str(footage / clip)) as video:
        images = (frame.to_ndarray(format="rgb24") for frame in islice(video.decode(video=0), 0, None, step))
        right = [(predict_image(segmenter, image).inside[0] > 0.5) == inside for image in images]
    assert np.mean(right) > 0.85
