"""Fuzz tests: a dataset with a damaged file gives a report or BadInput, never another exception."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.ml.datasets.formats.test_coco import PACKED, document
from tests.ml.datasets.sets import BLOOD, INSTRUMENT, check, coloured, write
from tests.ml.fuzz import assert_handles_corruption, corrupt_copies

CVAT_SHAPES = """<polygon label="tool" points="8,4;40,4;40,20" z_order="1" frame="0"/>
<mask label="blood" rle="1, 3" left="2" top="2" width="2" height="2" frame="0"/>
<ellipse label="blood" cx="50" cy="40" rx="9" ry="5" rotation="30" frame="0"/>
<box label="tool" xtl="1" ytl="1" xbr="9" ybr="9" frame="0"/>"""
CVAT_META = "<meta><task><id>1</id><name>op</name><labels><label><name>blood</name></label></labels></task></meta>"
CVAT_IMAGE = f'<image name="frame_000000.png" width="96" height="64" subset="train" task_id="1">{CVAT_SHAPES}</image>'
CVAT_TRACK = f'<track label="blood" subset="train">{CVAT_SHAPES}</track>'
YOLO = {
    "images/train/a.png": None,
    "labels/train/a.txt": "0 0.1 0.1 0.5 0.1 0.5 0.5\n1 0.5 0.5 0.2 0.2\n",
    "data.yaml": "train: images/train\nval: [list.txt]\nnames:\n  0: instrument\n  1: blood\n",
    "list.txt": "./images/train/a.png\n",
}
VOC = {
    "JPEGImages/a.png": None,
    "SegmentationClass/a.png": coloured((1, 2, 3), (250, 50, 83)),
    "labelmap.txt": "tool:1,2,3::\nblood:250,50,83::\n",
    "ImageSets/Segmentation/train.txt": "a\n",
}
ROBOFLOW = {"a.png": None, "a_mask.png": INSTRUMENT + 2 * BLOOD, "_classes.csv": "Value,Class\n1,tool\n2,blood\n"}
ENDOVIS = {
    "seq_1/left_frames/a.png": None,
    "seq_1/labels/a.png": coloured((0, 255, 0), (9, 9, 9)),
    "labels.json": [{"name": "blood", "color": [9, 9, 9]}],
}


def cvat(body):
    return {"images/frame_000000.png": None, "annotations.xml": f"<annotations>{CVAT_META}{body}</annotations>"}


def coco(**changes):
    return {"images/a.jpg": None, "annotations.json": json.dumps(document(**changes))}


TEXTS = {
    "coco": (coco(), "annotations.json"),
    "coco-packed": (coco(blood=PACKED), "annotations.json"),
    "cvat-images": (cvat(CVAT_IMAGE), "annotations.xml"),
    "cvat-video": (cvat(CVAT_TRACK), "annotations.xml"),
    "yolo-labels": (YOLO, "labels/train/a.txt"),
    "yolo-yaml": (YOLO, "data.yaml"),
    "labelmap": (VOC, "labelmap.txt"),
    "roboflow": (ROBOFLOW, "_classes.csv"),
    "endovis": (ENDOVIS, "labels.json"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text(tmp_path, name):
    files, target = TEXTS[name]
    path = write(tmp_path, files) / target
    assert_handles_corruption(
        path, corrupt_copies(path.read_bytes(), 40, as_text=True), lambda: check(tmp_path).model_dump_json()
    )


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("folder", ["images", "blood"])
@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "P"), ("JPEG", "RGB"), ("TIFF", "L"), ("BMP", "P"), ("GIF", "P"), ("WEBP", "RGBA")]
)
def test_pictures(tmp_path, folder, kind, mode):
    picture, content, exif = Image.fromarray(BLOOD * np.uint8(255)).convert(mode), io.BytesIO(), Image.Exif()
    exif[0x112] = 3  # upside down
    picture.save(content, kind, exif=exif, lossless=True)
    write(tmp_path, {"images/a.png": None, "blood/a.png": BLOOD, f"{folder}/a.png": content.getvalue()})
    assert_handles_corruption(
        tmp_path / folder / "a.png", corrupt_copies(content.getvalue(), 15), lambda: check(tmp_path, exif="applied")
    )


def test_a_zip(tmp_path):
    shutil.make_archive(tmp_path / "set", "zip", write(tmp_path / "set", {"images/a.png": BLOOD, "blood/a.png": BLOOD}))
    path = tmp_path / "set.zip"
    assert_handles_corruption(path, corrupt_copies(path.read_bytes(), 80), lambda: check(path))
