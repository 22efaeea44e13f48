import pickle

import numpy as np
import pytest

from ml.datasets.sample import IGNORE
from tests.ml.datasets.sets import BLOOD, BOTH, INSTRUMENT, area, assert_labels, check, error_message, read, write


@pytest.mark.parametrize(
    ("instrument", "blood"),
    [
        ("instrument", "blood"),
        ("Tools", "Bleeding"),
        ("masks/instruments", "masks/blood"),
        ("tool_masks", "mask-blood"),
    ],
)
def test_class_folders_are_recognised_by_name(tmp_path, instrument, blood):
    write(tmp_path, {"images/a.jpg": None, f"{instrument}/a.png": INSTRUMENT * 255, f"{blood}/a.png": BLOOD})
    assert_labels(tmp_path, BOTH)


def test_a_class_with_no_folder_is_unknown_and_one_with_empty_masks_is_absent(tmp_path):
    write(tmp_path, {"a/images/1.jpg": None, "a/instrument/1.png": INSTRUMENT * 255})
    write(tmp_path, {"b/images/1.jpg": None, "b/blood/1.png": BLOOD * 0})
    assert_labels(tmp_path, {"instrument": INSTRUMENT}, {"blood": BLOOD * 0})


def test_a_missing_mask_is_unknown_unless_the_user_says_empty(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "images/b.jpg": None, "blood/a.png": BLOOD})
    write(tmp_path, {"instrument/a.png": INSTRUMENT, "instrument/b.png": INSTRUMENT})
    assert_labels(tmp_path, BOTH, {"instrument": INSTRUMENT})
    assert check(tmp_path).missing_masks == ["images/b.jpg"]
    assert_labels(tmp_path, BOTH, BOTH | {"blood": BLOOD * 0}, unmarked="empty")


def test_folders_of_one_class_are_merged_and_override_ignore(tmp_path):
    unsure = area(0, 0, 20, 64)
    write(tmp_path, {"images/a.jpg": None, "grasper/a.png": INSTRUMENT, "hook/a.png": BLOOD, "ignore/a.png": unsure})
    assert_labels(tmp_path, {"instrument": np.where(INSTRUMENT | BLOOD, 1, unsure * IGNORE)})


def test_numbered_instances_are_all_the_folders_class(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "instrument/a.png": INSTRUMENT + 2 * BLOOD})
    assert_labels(tmp_path, {"instrument": INSTRUMENT | BLOOD})


def test_masks_with_255_and_1_need_label_rules(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "blood/a.png": BLOOD + 255 * INSTRUMENT})
    assert "1, 255" in error_message(tmp_path)
    assert_labels(tmp_path, {"blood": BLOOD + IGNORE * INSTRUMENT}, labels={"255": "ignore"})


def test_an_unknown_folder_name_needs_a_label_rule(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "blood/a.png": BLOOD, "Sauger_masks/a.png": INSTRUMENT})
    assert "--label 'Sauger_masks=MEANING'" in error_message(tmp_path)
    assert_labels(tmp_path, BOTH, labels={"sauger_masks": "instrument"})
    assert_labels(tmp_path, {"blood": BLOOD}, exclude=["sauger*"])


def test_samples_can_be_sent_to_another_process(tmp_path):
    [(sample, labels)] = read(write(tmp_path, {"images/a.jpg": None, "blood/a.png": BLOOD}))
    np.testing.assert_equal(pickle.loads(pickle.dumps(sample)).read_labels(), labels)
