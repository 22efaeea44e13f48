"""What labelling tools do to a set: they rename files, repeat entries, and list labels that nobody used."""

import hashlib
import json
import pickle
import tracemalloc
import uuid

import numpy as np
import pytest

from ml.datasets import documents, frames, tree
from ml.datasets.export import WRITERS, export_dataset
from tests.ml.datasets.sets import (
    BLOOD,
    BOTH,
    BOXES,
    INSTRUMENT,
    assert_labels,
    cases_and_splits,
    check,
    corners,
    error_message,
    read,
    write,
)


def digest(number):
    return hashlib.md5(str(number).encode()).hexdigest()


def write_named_frames(root, names):
    return write(root, {f"images/{name}.jpg": None for name in names} | {f"blood/{name}.png": BLOOD for name in names})


def cases(root, **options):
    return sorted(case for case, _ in cases_and_splits(root, **options))


PREFIXES = {
    "Label Studio upload": lambda n: f"{digest(n)[:8]}-",
    "Label Studio storage": lambda n: f"{digest(n)[:8]}__",
    "uploaded twice": lambda n: f"{digest(n)[:8]}-{digest(n)[8:16]}-",
    "hash": lambda n: f"{digest(n)}_",
    "UUID": lambda n: f"{uuid.UUID(digest(n))}-",
    "random key": lambda n: f"ckz{digest(n)[:20]}xq-",
    "timestamp": lambda n: f"{1_700_000_000_000 + n}-",
    "running number": lambda n: f"{n:04}_",
}


@pytest.mark.parametrize("name", ["op{}__{:04}", "op{}_frame_{:04}"])
@pytest.mark.parametrize("tool", PREFIXES)
def test_a_tools_prefix_is_not_a_case_name(tmp_path, tool, name):
    write_named_frames(tmp_path, [PREFIXES[tool](n) + name.format(n % 2, n) for n in range(4)])
    assert cases(tmp_path) == cases(tmp_path, cases="name") == ["op0", "op0", "op1", "op1"]
    assert len(set(cases(tmp_path, cases="frame"))) == 4


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["3fa4c2d1__1", "3fa4c2d1__2", "77aa01bc__1"], ["3fa4c2d1", "3fa4c2d1", "77aa01bc"]),
        (["20240115-op_1", "20240115-op_2", "20240116-op_1"], ["20240115-op", "20240115-op", "20240116-op"]),
        (["001__op_1", "002__op_1"], ["001", "002"]),
        (["001_0040", "002_0040"], ["001", "002"]),
        (["3fa4c2d1-0001", "77aa01bc-0002"], ["set", "set"]),
    ],
)
def test_an_operations_own_id_is_kept(tmp_path, names, expected):
    assert cases(write_named_frames(tmp_path / "set", names)) == expected


def test_one_case_per_frame_gives_a_warning(tmp_path):
    write_named_frames(tmp_path, [f"task{n}x_op_{n}" for n in range(12)])
    assert "12 frames count as 12 cases" in str(check(tmp_path).warnings)
    assert "count as" not in str(check(tmp_path, cases="frame").warnings)


def coco(*entries, **picture):
    """Return a COCO document that declares both classes. Each entry is an image name and the class drawn on it."""
    return {
        "images": [{"id": n, "file_name": name, **picture} for n, (name, _) in enumerate(entries)],
        "categories": [{"id": name, "name": name} for name in BOXES],
        "annotations": [
            {"image_id": n, "category_id": label, "segmentation": [[v for xy in corners(*BOXES[label]) for v in xy]]}
            for n, (_, label) in enumerate(entries)
            if label
        ],
    }


def cvat(*entries):
    labels = "".join(f"<label><name>{name}</name></label>" for name in BOXES)
    images = "".join(
        '<image name="{}"><polygon label="{}" points="{}"/></image>'.format(
            name, label, ";".join(f"{x},{y}" for x, y in corners(*BOXES[label]))
        )
        for name, label in entries
    )
    return f"<annotations><meta><task><labels>{labels}</labels></task></meta>{images}</annotations>"


@pytest.mark.parametrize("again", ["a.jpg", "A.JPG", "images\\a.jpg"])
@pytest.mark.parametrize(("file", "format"), [("annotations.json", coco), ("annotations.xml", cvat)])
def test_an_image_listed_twice_has_the_shapes_of_both(tmp_path, file, format, again):
    assert_labels(
        write(tmp_path, {"images/a.jpg": None, file: format(("a.jpg", "instrument"), (again, "blood"))}), BOTH
    )


def test_two_images_of_one_name_are_not_merged(tmp_path):
    document = coco(("op1/a.jpg", "instrument"), ("op2/a.jpg", "blood"))
    assert "op1/a.jpg and op2/a.jpg" in error_message(
        write(tmp_path, {"images/a.jpg": None, "annotations.json": document})
    )


def test_two_images_of_one_name_are_not_merged_through_a_bare_name(tmp_path):
    document = coco(("a.jpg", "instrument"), ("op1/a.jpg", "instrument"), ("op2/a.jpg", "blood"))
    write(tmp_path, {"images/a.jpg": None, "annotations.json": document})
    assert "op1/a.jpg and op2/a.jpg" in error_message(tmp_path)


ONLY_INSTRUMENTS = {
    "coco": {"annotations.json": coco(("a.jpg", "instrument"))},
    "cvat-xml": {"annotations.xml": cvat(("a.jpg", "instrument"))},
    "yolo": {
        "classes.txt": "instrument\nblood",
        "labels/a.txt": "0 " + " ".join(f"{x / 96} {y / 64}" for x, y in corners(*BOXES["instrument"])),
    },
    "cvat-masks": {"labelmap.txt": "tool:1,2,3::\nblood:9,9,9::", "SegmentationClass/a.png": INSTRUMENT},
    "roboflow-masks": {"_classes.csv": "1,tool\n2,blood", "images/a_mask.png": INSTRUMENT},
}


@pytest.mark.parametrize("format", ONLY_INSTRUMENTS)
def test_a_class_that_is_declared_but_never_drawn_is_unknown(tmp_path, format):
    write(tmp_path, {"images/a.jpg": None} | ONLY_INSTRUMENTS[format])
    assert_labels(tmp_path, {"instrument": INSTRUMENT})
    assert "declare blood but never draw it" in str(check(tmp_path).warnings)
    assert_labels(tmp_path, {"instrument": INSTRUMENT, "blood": 0 * BLOOD}, unmarked="empty")


@pytest.mark.parametrize("format", ONLY_INSTRUMENTS)
def test_a_sample_can_be_sent_to_a_loader_process(tmp_path, format):
    ((sample, labels),) = read(write(tmp_path, {"images/a.jpg": None} | ONLY_INSTRUMENTS[format]))
    np.testing.assert_equal(pickle.loads(pickle.dumps(sample)).read_labels(), labels)


def test_a_class_drawn_in_one_split_is_known_in_the_others_but_not_in_another_source(tmp_path):
    for folder, label in {"one/train": "blood", "one/valid": "instrument", "two/train": "instrument"}.items():
        write(tmp_path / folder, {"a.jpg": None, "_annotations.coco.json": coco(("a.jpg", label))})
    assert [sorted(labels) for _, labels in read(tmp_path)] == [sorted(BOTH), sorted(BOTH), ["instrument"]]


def test_a_set_that_draws_nothing_says_so(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "annotations.json": coco(("a.jpg", None))})
    assert "declares blood, instrument, but draws none" in error_message(tmp_path)


@pytest.mark.parametrize("format", WRITERS)
def test_a_class_known_to_be_absent_survives_an_export(tmp_path, format):
    files = {"images/a.jpg": None, "instrument/a.png": INSTRUMENT, "blood/a.png": 0 * BLOOD}
    export_dataset([sample for sample, _ in read(write(tmp_path / "set", files))], format, tmp_path / "out")
    assert_labels(tmp_path / "out", {"instrument": INSTRUMENT, "blood": 0 * BLOOD})


MANY = 100_000
ANNOTATION = {"image_id": 0, "category_id": "blood"}


@pytest.mark.parametrize(
    "changes",
    [
        {"annotations": [{}] * MANY},
        {"images": [0] * MANY},
        {"categories": [0] * MANY},
        {"annotations": [ANNOTATION | {"segmentation": [[""] * MANY]}]},
        {"annotations": [ANNOTATION | {"segmentation": {"size": [1, 1], "counts": [""] * MANY}}]},
    ],
    ids=["annotations", "images", "categories", "polygon", "runs"],
)
def test_validation_stops_at_the_first_bad_item(tmp_path, changes):
    write(tmp_path, {"images/a.jpg": None, "annotations.json": json.dumps(coco(("a.jpg", "blood")) | changes)})
    tracemalloc.start()
    try:
        assert next(iter(changes)) in error_message(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 150 * MANY  # an error for each item takes 500 bytes or more
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("format", "module", "limit", "cause"),
    [
        ("coco", documents, "MAX_NODES", "more than 0 objects"),
        ("cvat-xml", documents, "MAX_NODES", "more than 0 objects"),
        ("yolo", tree, "MAX_LINES", "longer than 0 lines"),
        ("yolo", frames, "MAX_SHAPES", "more than 0 shapes"),
    ],
)
def test_limits(tmp_path, monkeypatch, format, module, limit, cause):
    monkeypatch.setattr(module, limit, 0)
    assert cause in error_message(write(tmp_path, {"images/a.jpg": None} | ONLY_INSTRUMENTS[format]))


def test_a_split_list_in_another_encoding_is_refused(tmp_path):
    files = {"JPEGImages/Zoë.jpg": None, "SegmentationClass/Zoë.png": BLOOD, "labelmap.txt": "blood:9,9,9::"}
    write(tmp_path, files | {"ImageSets/Segmentation/test.txt": "Zoë\n".encode("cp1252")})
    assert "test.txt: not UTF-8" in error_message(tmp_path)
