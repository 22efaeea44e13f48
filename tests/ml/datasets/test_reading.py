import shutil
from pathlib import Path

import pytest

from ml.datasets.label_mapping import default_target
from tests.ml.datasets.sets import BLOOD, assert_labels, cases_and_splits, error_message, read, write


def write_named_frames(root, *names):
    for name in names:
        write(root, {f"{name}.jpg": None, f"{name.replace('images', 'blood')}.png": BLOOD})
    return root


@pytest.mark.parametrize(
    ("names", "cases"),
    [
        (["a/images/op1__x_2", "b/images/op2__7"], ["op1", "op2"]),
        (
            ["images/10_16600", "images/video01_frame_0012_1", "images/x 2024-03-01-7"],
            ["10", "video01", "x 2024-03-01"],
        ),
        (["images/op1/frame_001", "images/op2/frame_001"], ["op1", "op2"]),
        (["op1/clip1/images/1", "op1/clip2/images/1", "op2/clip1/images/1"], ["op1", "op1", "op2"]),
        (["export/images/op1_1", "export/images/op2_1"], ["op1", "op2"]),
        (["images/0001", "images/IMG_0002", "images/cju0qkwl35", "images/frame3"], ["set"] * 4),
        (["train/images/1", "valid/images/2"], ["set train", "set val"]),
        (["export/train/images/1", "export/valid/images/2"], ["export train", "export val"]),
        (["train/op1/images/1", "valid/op1/images/2"], ["op1", "op1"]),
        (["op1/train/images/1", "op1/train/images/2"], ["op1", "op1"]),
    ],
)
def test_cases_come_from_the_paths(tmp_path, names, cases):
    assert [case for case, _ in cases_and_splits(write_named_frames(tmp_path / "set", *names))] == cases


@pytest.mark.parametrize(("rule", "count"), [(None, 2), ("folder", 3), ("name", 4), ("frame", 5)])
def test_the_user_can_say_what_a_case_is(tmp_path, rule, count):
    write_named_frames(
        tmp_path, "a/x/images/p_1", "a/x/images/p_2", "a/x/images/q_1", "a/y/images/r_1", "b/z/images/s_1"
    )
    assert len(set(cases_and_splits(tmp_path, cases=rule))) == count


def test_splits_and_sources_come_only_from_the_set_itself(tmp_path):
    write_named_frames(tmp_path, "test/site/images/op1__1")
    found = [read(tmp_path / part)[0][0] for part in ("", "test", "test/site")]
    assert [(sample.split, sample.source) for sample in found] == [("test", "site"), ("test", "site"), (None, "")]
    assert cases_and_splits(tmp_path, resplit=True) == [("op1", None)]


@pytest.mark.parametrize(
    ("meaning", "names"),
    [
        ("instrument", ["Instruments", "L-hook Electrocautery", "Left_Prograsp_Forceps", "scissors", "tool 2"]),
        ("blood", ["BLOOD", "active_bleeding", "Blood clots"]),
        ("background", ["_background_", "Cystic Artery", "blood vessel", "Uterus"]),
        (None, ["no tool", "no_bleeding", "bleeding artery", "tool shadow", "needle", "gauze", "1", ""]),
    ],
)
def test_only_unambiguous_names_have_a_default_target(meaning, names):
    assert [default_target(name) for name in names] == [meaning] * len(names)


def test_labels_in_two_formats_need_the_format_option(tmp_path):
    write(write_named_frames(tmp_path, "images/a"), {"masks/a.png": 1 - BLOOD})
    assert "--format class-folders" in error_message(tmp_path)
    assert "--format class-folders or --format masks" in error_message(tmp_path, mask_class="blood")
    assert_labels(tmp_path, {"blood": 1 - BLOOD}, mask_class="blood", format="masks")
    assert "choose from" in error_message(tmp_path, format="voc")


def test_a_dataset_may_mix_formats(tmp_path):
    write(write_named_frames(tmp_path, "a/images/1"), {"b/images/1.jpg": None, "b/masks/1.png": BLOOD})
    assert_labels(tmp_path, {"blood": BLOOD}, {"instrument": BLOOD}, mask_class="instrument")


def test_a_folder_with_no_labels_says_what_is_expected(tmp_path):
    assert "images/ beside instrument/ or blood/" in error_message(write(tmp_path, {"images/a.jpg": None}))


@pytest.mark.parametrize(("link", "target"), [("images/b.jpg", "secret.jpg"), ("more", "."), ("loop", "set/loop")])
def test_links_cannot_lead_outside(tmp_path, link, target):
    root = write_named_frames(write(tmp_path, {"secret.jpg": None}) / "set", "images/a")
    (root / link).symlink_to(tmp_path / target)
    assert f"{link}: a link" in error_message(root)
    assert len(read(root, exclude=[link])) == 1


def test_case_names_match_regardless_of_capitals_and_unicode_form(tmp_path):
    for name in ("Zo\u00eb__1", "Zoe\u0308__2", "zo\u00eb__3"):
        write(tmp_path, {f"images/{name}.jpg": None, f"blood/{name}.png": BLOOD})
    assert set(cases_and_splits(tmp_path)) == {("Zo\u00eb", None)}


def test_an_upper_case_zip_suffix_gives_the_same_case_name(tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "a", "zip", write_named_frames(tmp_path / "set", "images/1")))
    assert cases_and_splits(archive.rename(tmp_path / "TEST.ZIP")) == [("TEST", "test")]


def test_brackets_in_an_exclude_pattern_are_literal(tmp_path):
    write_named_frames(tmp_path, "images/a [1]", "images/a 1")
    assert [sample.name for sample, _ in read(tmp_path, exclude=["a [1].*"])] == ["images/a 1.jpg"]


def test_windows_system_folders_are_skipped(tmp_path):
    assert len(read(write_named_frames(tmp_path, "images/a", "$RECYCLE.BIN/S-1/$R1/images/b"))) == 1
