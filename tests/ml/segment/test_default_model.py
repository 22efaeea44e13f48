"""What the packaged weights do on real frames."""

import numpy as np
import pytest

from ml.datasets.images import read_image
from ml.segment.bundle import open_bundle
from ml.segment.engine import Segmenter
from ml.segment.stills import segment_still
from ml.training.metrics import Confusion, confusion

BORDER = 25
CHANGES = {
    "dim": lambda rgb: rgb * 0.3,
    "smoky": lambda rgb: rgb * 0.5 + 75 * (rgb.max(axis=2, keepdims=True) > BORDER),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_dim_or_smoky_view_gets_much_the_masks_of_a_clear_one(footage, change):
    segmenter = Segmenter(open_bundle(), threads=1)
    totals = dict.fromkeys(segmenter.card.classes, Confusion())
    for path in sorted((footage / "frames" / "val").glob("*/images/*.jpg")):
        rgb = read_image(path)
        changed = segment_still(segmenter, CHANGES[change](rgb).round().astype(np.uint8))
        for name, clear in segment_still(segmenter, rgb).items():
            totals[name] += confusion(changed[name], clear.astype(np.uint8))
    assert min(total.dice for total in totals.values()) > 0.85
