import json
from itertools import groupby

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from ml.datasets.export import export_dataset
from ml.datasets.options import DatasetOptions
from ml.datasets.reading import open_dataset
from ml.datasets.shapes import decode_coco_rle
from ml.errors import BadInput
from tests.ml.datasets.sets import (
    BLOOD,
    BOTH,
    BOXES,
    assert_labels,
    cases_and_splits,
    check,
    corners,
    error_message,
    write,
)

POLYGON = [np.ravel(corners(*BOXES["instrument"])).tolist()]
RUNS = {"size": [64, 96], "counts": [len(list(run)) for _, run in groupby(BLOOD.ravel("F"))]}
PACKED = {"size": [64, 96], "counts": coco_mask.encode(np.asfortranarray(BLOOD))["counts"].decode()}


def document(name="a.jpg", blood=RUNS, **changes):
    return {
        "images": [{"id": 1, "file_name": name, "width": 96, "height": 64}],
        "categories": [{"id": 3, "name": "Blood"}, {"id": 7, "name": "Maryland Bipolar Forceps"}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "segmentation": POLYGON},
            {"image_id": "1", "category_id": 3, "segmentation": blood, "bbox": [1, 1, 9, 9]},
        ],
    } | changes


def coco_set(root, content):
    return write(root, {"images/a.jpg": None, "annotations.json": content})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("blood", [RUNS, PACKED])
def test_polygons_and_run_lengths(tmp_path, blood, encoding):
    assert_labels(coco_set(tmp_path, json.dumps(document(blood=blood)).encode(encoding)), BOTH)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
def test_packed_counts_agree_with_pycocotools(share):
    mask = np.random.default_rng(0).random((300, 200)) < share
    counts = coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    np.testing.assert_equal(decode_coco_rle(counts, (200, 300)), mask)


@pytest.mark.parametrize(
    ("file", "image", "name", "split"),
    [
        ("annotations/instances_val2017.json", "val2017/a.jpg", "a.jpg", "val"),
        ("annotations/instances_Test.json", "images/Test/a.jpg", "a.jpg", "test"),
        ("valid/_annotations.coco.json", "valid/a.jpg", "a.jpg", "val"),
        ("result.json", "images/a.jpg", "images/1/a.jpg", None),
        ("export.json", "images/a.jpg", "C:\\Users\\me\\images\\A.JPG", None),
        ("json/train.json", "pictures/op1/a.jpg", "op1/a.jpg", "train"),
    ],
)
def test_layouts_of_the_tools(tmp_path, file, image, name, split):
    write(tmp_path, {image: None, file: document(name), "notes.json": {"images": 1}})
    assert [found for _, found in cases_and_splits(tmp_path)] == [split]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["result.json", "labels_my-project-name_2025-05-14.json"])
def test_a_coco_file_is_recognised_by_its_content(tmp_path, name, encoding):
    assert_labels(write(tmp_path, {"a.jpg": None, name: f"\ufeff{json.dumps(document())}".encode(encoding)}), BOTH)


def test_a_tag_does_not_label_its_class(tmp_path):
    tags = [{"image_id": 1, "category_id": 3}]
    coco_set(tmp_path, document(annotations=document()["annotations"][:1] + tags))
    write(tmp_path, {"labels_default.json": document(annotations=tags)})  # as Datumaro writes beside the outlines
    assert list(check(tmp_path).pixels) == ["instrument"]


def test_roboflows_project_category_is_not_a_label(tmp_path):
    categories = [
        {"id": 0, "name": "bleeding", "supercategory": "none"},
        {"id": 7, "name": "grasper", "supercategory": "bleeding"},
    ]
    content = document(categories=categories, annotations=document()["annotations"][:1])
    assert list(check(coco_set(tmp_path, content)).pixels) == ["instrument"]


def test_a_class_with_only_boxes_is_unknown(tmp_path):
    assert list(check(coco_set(tmp_path, document(blood=[]))).pixels) == ["instrument"]


def test_a_single_unknown_label_takes_the_class_option(tmp_path):
    content = document(categories=[{"id": 3, "name": "object"}], annotations=document()["annotations"][1:])
    assert "--class" in error_message(coco_set(tmp_path, content))
    assert_labels(tmp_path, {"blood": BLOOD}, mask_class="blood")


def test_an_image_with_no_shapes_is_empty_unless_the_user_says_unknown(tmp_path):
    content = document(images=[*document()["images"], {"id": 2, "file_name": "b.jpg"}])
    write(coco_set(tmp_path, content), {"images/b.jpg": None})
    assert_labels(tmp_path, BOTH, dict.fromkeys(BOTH, BLOOD * 0))
    assert_labels(tmp_path, BOTH, unmarked="unknown")


def test_a_file_with_no_instrument_on_most_images_was_not_finished(tmp_path):
    blank = [{"id": number, "file_name": f"b{number}.jpg"} for number in range(2, 13)]
    root = write(tmp_path / "set", {f"images/{picture['file_name']}": None for picture in blank})
    report = check(coco_set(root, document(images=document()["images"] + blank)))
    assert (report.frames, len(report.missing_masks)) == (1, 11)
    with open_dataset(root, DatasetOptions(unmarked="empty")) as dataset:
        export_dataset(dataset, "coco", tmp_path / "out")
    assert check(tmp_path / "out").frames == 12  # an export says that they were looked at
    assert check(root, labels={"Maryland Bipolar Forceps": "background"}).frames == 12  # blood is scarce


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(document())[:-9], "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        (document(images=[{"id": 1}]), "images.0.file_name"),
        (document(images=[{"id": 1, "file_name": name} for name in ("a.jpg", "b.jpg")]), "same id"),
        (document(categories=[]), "annotations.0 refers to"),
        (document(images=[{"id": 1, "file_name": "a.jpg", "width": 64, "height": 96}]), "labelled at 64×96"),
        (document(blood=[[1, 2, 3]]), "annotations.1 has the wrong number"),
        (document(blood=[[0, 0, 1e9, 0, 5, 5]]), "far outside"),
        (document(blood=[[0, 0, 90, 60] * 10_000]), "outline is longer"),
        (document(blood=RUNS | {"counts": [5, 2**70]}), "cannot be drawn"),
        (document(blood=PACKED | {"counts": PACKED["counts"][:-3]}), "do not add up"),
        (document(blood=RUNS | {"size": [96, 64]}), "its mask is 64×96"),
        (document(annotations=[{"image_id": 1, "category_id": 3, "bbox": [1, 1, 9, 9]}]), "only boxes"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_name_their_cause(tmp_path, content, cause):
    message = error_message(coco_set(tmp_path, content))
    assert cause in message and "annotations.json" in message


def test_a_name_cannot_lead_outside_the_set(tmp_path):
    write(tmp_path, {"secret.jpg": None})
    for name in ("../secret.jpg", "../../secret.jpg", str(tmp_path / "secret.jpg")):
        with pytest.raises(BadInput, match="without their images"):
            check(coco_set(tmp_path / "set", document(name)))


def test_an_image_labelled_in_two_files_is_rejected(tmp_path):
    write(coco_set(tmp_path, document()), {"old.json": document()})
    assert "labelled twice, in annotations.json and old.json" in error_message(tmp_path)
    assert_labels(tmp_path, BOTH, exclude=["old.json"])
