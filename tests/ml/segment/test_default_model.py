"""What the packaged weights do on real frames."""

import numpy as np
import pytest

from ml.datasets.images import read_image
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.segment.stills import segment_image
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
