import numpy as np
import pytest

from tests.ml.datasets.sets import BLOOD, BOTH, BOXES, assert_labels, cases_and_splits, corners, error_message, write

LINES = [
    " ".join(map(str, [number, *np.ravel(np.divide(corners(*box), (96, 64)))]))
    for number, box in enumerate(BOXES.values())
]
TEXT = "\n".join(LINES)
NAMES = "names: [instrument, blood]\n"


def yolo_set(root, text=TEXT, files=None):
    return write(
        root, {"images/a.jpg": None, "labels/a.txt": text} | ({"data.yaml": NAMES} if files is None else files)
    )


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": NAMES},
        {"data.yaml": "path: D:\\sets\r\ntest:\r\nnames:\r\n  1: Blood # red\r\n  0: Tool\r\n".encode("utf-16")},
        {"surgery.yml": NAMES},
        {"surgery.yml": NAMES.encode("utf-16")},
        {"classes.txt": "\ufeffinstrument\r\nblood\r\n"},
        {"labels/classes.txt": "instrument\nblood"},
    ],
)
def test_ways_to_name_the_classes(tmp_path, files):
    assert_labels(yolo_set(tmp_path, "\ufeff" + TEXT.replace("\n", " \r\n\r\n").replace(" ", "\t"), files), BOTH)


def test_classes_with_no_names_go_by_number(tmp_path):
    assert "'0', '1'" in error_message(yolo_set(tmp_path, files={}))
    assert_labels(tmp_path, BOTH, labels={"0": "instrument", "1": "blood"})


def test_no_label_file_means_nothing_in_view_but_no_label_folder_means_unknown(tmp_path):
    write(tmp_path, {"images/train/a.jpg": None, "images/train/b.jpg": None, "images/test/c.jpg": None})
    write(tmp_path, {"labels/train/a.txt": TEXT, "data.yaml": NAMES})
    assert_labels(tmp_path, BOTH, dict.fromkeys(BOTH, BLOOD * 0))


@pytest.mark.parametrize(
    ("entries", "splits"),
    [
        ("train: ../one/images\nval: ../two/images\ntest: ../test/images\n", ["train", "val"]),
        ("train: [/home/me/set/two/images]\ntest: list.txt\n", ["test", "train"]),
        ("train: one\nval: one\n", ["train", None]),
    ],
)
def test_the_settings_give_the_splits(tmp_path, entries, splits):
    for folder in ("one", "two"):
        write(tmp_path, {f"{folder}/images/a.jpg": None, f"{folder}/labels/a.txt": TEXT})
    write(tmp_path, {"data.yaml": NAMES + entries, "list.txt": "data/one/images/a.jpg\n"})
    assert [split for _, split in cases_and_splits(tmp_path)] == splits


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (TEXT.replace(".", ","), NAMES, "a.txt, line 1: expected numbers"),
        (TEXT + " 0.9", NAMES, "line 2: expected a class and then pairs"),
        ("0 8 4 40 4 40 20", NAMES, "from 0 to 1"),
        ("0 nan 0 1 1 0 1", NAMES, "from 0 to 1"),
        ("0 0.5 0.5 0.2 0.2", NAMES, "only boxes"),
        (TEXT, "names: [instrument]", "the class 1 is not among"),
        (TEXT, "names:\n\t0: instrument", "data.yaml, line 2"),
        (TEXT, "names: " + "[" * 5000, "nested too deeply"),
        (TEXT, NAMES + "val: imags", "imags is not in the set"),
        (TEXT, "", "expected settings"),
        (TEXT, NAMES + "kpt_shape: [3, 2]", "poses"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_their_cause(tmp_path, text, settings, cause):
    assert cause in error_message(yolo_set(tmp_path, text, {"data.yaml": settings}))
