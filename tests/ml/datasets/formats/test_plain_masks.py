import io

import numpy as np
import pytest
from PIL import Image

from ml.datasets.sample import IGNORE
from tests.ml.datasets.sets import BLOOD, BOTH, INSTRUMENT, assert_labels, coloured, error_message, read, write

Y, X = np.mgrid[:64, :96]
SOFT_DISC = np.clip(20.5 - np.hypot(X - 45, Y - 30), 0, 1)
DISC = (SOFT_DISC > 0.5).astype(np.uint8)


def palette_image(index, palette, **info):
    picture = Image.fromarray(index)
    picture.putpalette(palette)
    picture.info |= info
    return picture


def jpeg_round_trip(pixels):
    Image.fromarray(pixels).save(stored := io.BytesIO(), "JPEG")
    return np.asarray(Image.open(stored))


def write_one_frame(root, mask, suffix=".png"):
    return write(root, {"images/a.jpg": None, f"masks/a{suffix}": mask})


@pytest.mark.parametrize(
    "mask",
    [
        BLOOD,
        BLOOD * 255,
        BLOOD.astype(bool),
        BLOOD.astype(np.uint16),
        BLOOD.astype(np.uint16) * 65535,
        BLOOD[..., None] * np.uint8([0, 0, 200]),
        BLOOD[..., None] * np.uint8([255, 0, 0, 128]),
        BLOOD[..., None] * np.uint8([0, 0, 0, 255]),
        np.dstack([np.full((64, 96, 3), 255, np.uint8), BLOOD * 255]),
        palette_image(BLOOD, [0, 0, 0, 128, 0, 0]),
        palette_image(1 - BLOOD, [255, 255, 255, 0, 0, 0]),
        palette_image(BLOOD, [0, 0, 0, 0, 0, 0]),
        palette_image(BLOOD, [9, 9, 9, 255, 0, 0], transparency=0),
    ],
)
def test_every_way_to_store_one_class(tmp_path, mask):
    assert_labels(write_one_frame(tmp_path, mask), {"blood": BLOOD}, mask_class="blood")


@pytest.mark.parametrize(
    ("mask", "suffix"),
    [
        (DISC * 255, ".jpg"),
        (DISC * 100, ".jpg"),
        (DISC[..., None] * np.uint8([255, 0, 0]), ".jpg"),
        (jpeg_round_trip(DISC * 255), ".png"),
        ((SOFT_DISC * 255).round().astype(np.uint8), ".png"),
    ],
)
def test_blurred_edges_are_cut_halfway(tmp_path, mask, suffix):
    [(_, labels)] = read(write_one_frame(tmp_path, mask, suffix), mask_class="blood")
    assert np.count_nonzero(labels["blood"] != DISC) < 0.02 * DISC.sum()


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("Images/A.JPG", "Masks/a_mask.PNG"),
        ("images/a.jpg", "groundtruth/a_gt.png"),
        ("images/a.jpg", "labels/a.jpg.png"),
        ("img/image_01.png", "gt/mask_01.tif"),
        ("images/val/a.jpg", "annotations/val/a.png"),
        ("train_images/a.jpg", "train_masks/a.bmp"),
        ("a.jpg", "a_mask.png"),
        ("images/\u00e9.jpg", "masks/e\u0301.png"),
    ],
)
def test_masks_are_matched_by_name(tmp_path, image, mask):
    assert_labels(write(tmp_path, {image: None, mask: BLOOD}), {"blood": BLOOD}, mask_class="blood")


def test_the_class_must_be_named(tmp_path):
    assert "--class" in error_message(write_one_frame(tmp_path, BLOOD * 255))


@pytest.mark.parametrize(
    ("mask", "suffix", "names"),
    [
        (INSTRUMENT + 2 * BLOOD, ".png", ("1", "2")),
        (INSTRUMENT * np.uint16(300) + BLOOD * np.uint16(600), ".png", ("300", "600")),
        (INSTRUMENT * 128 + BLOOD * 255, ".jpg", ("128", "255")),
        (coloured((0, 255, 0), (255, 0, 0)), ".png", ("#00ff00", "#ff0000")),
    ],
)
def test_several_values_need_a_meaning_each(tmp_path, mask, suffix, names):
    assert ", ".join(names) in error_message(write_one_frame(tmp_path, mask, suffix), mask_class="blood")
    assert_labels(tmp_path, BOTH, labels=dict(zip(names, BOTH, strict=True)))


def test_palette_entries_can_be_named_by_index(tmp_path):
    write_one_frame(tmp_path, palette_image(INSTRUMENT + 2 * BLOOD, [0, 0, 0, 128, 0, 0, 0, 128, 0]))
    assert_labels(tmp_path, BOTH, labels={"1": "instrument", "2": "blood"})


def test_a_thin_border_of_255_is_not_treated_as_edge_blur(tmp_path):
    mask = BLOOD.copy()
    mask[31, 48:88] = 255
    assert "255 for pixels to ignore" in error_message(write_one_frame(tmp_path, mask), mask_class="blood")
    assert_labels(tmp_path, {"blood": mask}, mask_class="blood", labels={"255": "ignore"})


@pytest.mark.parametrize("odd_one", [0, 1, 38])
def test_a_mask_that_holds_only_255_among_masks_of_1_is_never_guessed_at(tmp_path, odd_one):
    for number in range(40):
        write(tmp_path, {f"images/{number:02}.png": None, f"masks/{number:02}.png": BLOOD})
    write(tmp_path, {f"masks/{odd_one:02}.png": BLOOD * 255})
    assert "1, 255" in error_message(tmp_path, mask_class="blood")
    labels = read(tmp_path, mask_class="blood", labels={"255": "ignore"})[odd_one][1]
    np.testing.assert_equal(labels, {"blood": BLOOD * IGNORE})


def test_the_wildcard_rule_covers_all_other_values(tmp_path):
    write_one_frame(tmp_path, INSTRUMENT * 7 + BLOOD * 9)
    assert_labels(tmp_path, {"blood": BLOOD}, labels={"9": "blood", "*": "background"})


def test_ones_saved_as_jpeg_are_refused(tmp_path):
    assert "save the masks as PNG" in error_message(write_one_frame(tmp_path, DISC, ".jpg"), mask_class="blood")


def test_two_masks_for_one_image_are_rejected(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "masks/a_mask.png": BLOOD, "masks/a_gt.png": BLOOD})
    assert "masks/a_gt.png or masks/a_mask.png" in error_message(tmp_path, mask_class="blood")
