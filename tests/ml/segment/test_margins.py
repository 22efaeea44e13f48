import cv2
import numpy as np
import pytest
from PIL import Image

from ml.datasets.sample import Sample
from ml.segment.card import InputSpec
from ml.segment.engine import Segmenter
from ml.segment.stills import segment_image
from ml.training.frames import Frames
from ml.video.field import find_content_area
from tests.ml.segment.toy_model import toy_model

TISSUE, STEEL = (190, 110, 100), (90, 100, 140)


def scene():
    rgb = np.full((160, 288, 3), TISSUE, np.uint8)
    rgb[60:100, 150:] = STEEL
    return rgb


def add_margins(picture, level=0):
    return cv2.copyMakeBorder(picture, 10, 30, 100, 60, cv2.BORDER_CONSTANT, value=(level,) * 3)


@pytest.mark.parametrize("black", [0, 18])
def test_a_still_has_the_same_masks_with_and_without_margins(tmp_path, black):
    engine = Segmenter(toy_model(tmp_path / "toy"))
    plain, wide = (segment_image(engine, rgb)["instrument"] for rgb in (scene(), add_margins(scene(), black)))
    assert plain.sum() == 40 * 138
    assert np.mean(wide[10:-30, 100:-60] == plain) > 0.995
    assert wide.sum() == pytest.approx(plain.sum(), rel=0.03)


def test_training_crops_margins_as_inference_does(tmp_path):
    Image.fromarray(add_margins(scene())).save(path := tmp_path / "a.png")
    label = add_margins((scene() == STEEL).all(2).astype(np.uint8))
    frames = Frames([Sample("a", path, lambda: {"instrument": label}, "case", "set", "train")], InputSpec())
    image, labels = frames[0]
    assert image[2:-2, 2:-2].min() > 50
    assert np.mean((labels["instrument"] == 1) == (image[..., 2] > image[..., 0])) > 0.99


def test_nothing_lit_is_cut_off_and_a_dark_view_stays_whole():
    rgb = add_margins(scene())
    rgb[50:56, 4:10] = 60
    assert find_content_area(rgb)[1].start <= 4
    spot = np.zeros_like(rgb)
    assert spot[find_content_area(spot)].shape == spot.shape
    spot[80:110, 200:230] = TISSUE
    assert spot[find_content_area(spot)].shape == spot.shape
