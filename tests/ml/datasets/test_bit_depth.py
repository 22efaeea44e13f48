"""Images and masks in 16-bit files, using all or part of the range."""

import cv2
import numpy as np
import pytest

from ml.datasets.images import read_image
from tests.ml.datasets.sets import BLOOD, BOTH, INSTRUMENT, assert_labels, coloured, error_message, scene, write


def encode_image(pixels, suffix=".png"):
    channels = pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return cv2.imencode(suffix, channels)[1].tobytes()


def read_back(tmp_path, pixels, suffix=".png"):
    return read_image(write(tmp_path, {f"a{suffix}": encode_image(pixels, suffix)}) / f"a{suffix}")


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_an_image_keeps_its_colours(tmp_path, bits, suffix):
    noise = np.random.default_rng(0).integers(0, 2 ** (bits - 8), scene().shape, np.uint16)
    deep = (scene().astype(np.uint16) << bits - 8) + noise
    np.testing.assert_equal(read_back(tmp_path, deep, suffix), scene())
    np.testing.assert_equal(read_back(tmp_path, deep[..., 0], suffix)[..., 2], scene()[..., 0])
    opaque = np.dstack([deep, np.full(BLOOD.shape, 65535, np.uint16)])
    np.testing.assert_equal(read_back(tmp_path, opaque, suffix), scene())


@pytest.mark.parametrize("widening", [256, 257])
def test_a_dark_image_that_was_widened_from_8_bits_stays_dark(tmp_path, widening):
    np.testing.assert_equal(read_back(tmp_path, scene() // 20 * np.uint16(widening)), scene() // 20)


def test_white_text_does_not_darken_a_12_bit_image(tmp_path):
    deep, expected = scene() * np.uint16(16), scene().copy()
    deep[:8], expected[:8] = 65535, 255
    np.testing.assert_equal(read_back(tmp_path, deep), expected)


def test_floats_from_0_to_1(tmp_path):
    grey = scene()[..., 0]
    np.testing.assert_equal(read_back(tmp_path, grey / np.float32(255), ".tif")[..., 0], grey)


@pytest.mark.parametrize("value", [1, 255, 1023, 4095, 16383, 65535])
@pytest.mark.parametrize("channels", [(1,), (1, 1, 1), (1, 0, 0), (0, 1, 0, 1), (0, 0, 0, 1)], ids=str)
def test_a_mask_marks_the_same_pixels(tmp_path, value, channels):
    mask = (BLOOD[..., None] * np.uint16(channels) * np.uint16(value)).squeeze()
    assert_labels(write(tmp_path, {"images/a.jpg": None, "blood/a.png": encode_image(mask)}), {"blood": BLOOD})


@pytest.mark.parametrize(
    "mask",
    [
        (INSTRUMENT + 2 * BLOOD).astype(np.uint16),
        np.dstack([INSTRUMENT + 2 * BLOOD] * 3).astype(np.uint16),
        *(coloured((51, 221, 255), (250, 50, 83)) * np.uint16(factor) for factor in (1, 16, 257)),
    ],
)
def test_numbers_and_colours_match_their_labelmap(tmp_path, mask):
    labelmap = "tool:51,221,255::\nblood:250,50,83::\n"
    files = {"JPEGImages/a.jpg": None, "SegmentationClass/a.png": encode_image(mask), "labelmap.txt": labelmap}
    assert_labels(write(tmp_path, files), BOTH)


def test_white_with_another_value_needs_label_rules_at_any_depth(tmp_path):
    mask = BLOOD + INSTRUMENT * np.uint16(4095)
    assert "1, 4095" in error_message(write(tmp_path, {"images/a.jpg": None, "blood/a.png": encode_image(mask)}))
