"""Labels line up with an image that has an EXIF orientation, whether or not the labelling tool applied it."""

import io

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from ml.datasets.export import WRITERS, export_dataset
from ml.datasets.images import image_size, read_image
from tests.ml.datasets.sets import (
    BLOOD,
    HEIGHT,
    WIDTH,
    assert_labels,
    check,
    corners,
    error_message,
    read,
    scene,
    write,
)

TURNED = range(2, 9)
INVERSE = {6: 8, 8: 6}


def encode_with_orientation(pixels, orientation, kind="PNG"):
    exif, options = Image.Exif(), {"JPEG": {"quality": 100, "subsampling": 0}, "WEBP": {"lossless": True}}
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, exif=exif, **options.get(kind, {}))
    return file.getvalue()


def stored(displayed, orientation):
    """Return the stored pixels that Pillow shows as `displayed` under this EXIF orientation."""
    content = encode_with_orientation(displayed, INVERSE.get(orientation, orientation))
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


def write_rotated_dataset(root, format, orientation, mask):
    """Write a dataset with one rotated image, labelled with the rectangle of blood in `mask`."""
    (height, width), (rows, columns) = mask.shape, np.nonzero(mask)
    points = np.array(corners(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
    polygon = f'<polygon label="blood" points="{";".join(f"{x},{y}" for x, y in points)}"/>'
    element = f'<image name="a.png" width="{width}" height="{height}">{polygon}</image>'
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": width, "height": height}],
        "categories": [{"id": 1, "name": "blood"}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [points.ravel().tolist()]}],
    }
    files = {
        "class-folders": {"blood/a.png": mask},
        "masks": {"masks/a.png": mask},
        "roboflow-masks": {"images/a_mask.png": mask, "_classes.csv": "1,blood"},
        "cvat-masks": {"SegmentationClass/a.png": mask, "labelmap.txt": "blood:9,9,9::"},
        "coco": {"annotations.json": coco},
        "cvat-xml": {"annotations.xml": f"<annotations>{element}</annotations>"},
        "yolo": {"classes.txt": "blood", "labels/a.txt": "0 " + " ".join(map(str, (points / (width, height)).ravel()))},
    }[format]
    return write(root, files | {"images/a.png": encode_with_orientation(stored(scene(), orientation), orientation)})


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", TURNED)
def test_an_image_is_read_as_displayed(tmp_path, orientation, kind):
    (path := tmp_path / "a").write_bytes(encode_with_orientation(stored(scene(), orientation), orientation, kind))
    assert image_size(path, "a") == (WIDTH, HEIGHT)
    assert abs(read_image(path).astype(int) - scene()).max() <= 4


@pytest.mark.parametrize("orientation", TURNED)
def test_a_deep_tiff_is_read_as_displayed(tmp_path, orientation):
    tag = (ExifTags.Base.Orientation, "H", 1, orientation)
    deep = stored(scene(), orientation) * np.uint16(16)
    tifffile.imwrite(tmp_path / "colour.tif", deep, extratags=[tag])
    tifffile.imwrite(tmp_path / "grey.tif", deep[..., 0], extratags=[tag])
    np.testing.assert_equal(read_image(tmp_path / "colour.tif"), scene())
    np.testing.assert_equal(read_image(tmp_path / "grey.tif")[..., 0], scene()[..., 0])


@pytest.mark.parametrize(
    "format", ["class-folders", "masks", "roboflow-masks", "cvat-masks", "coco", "cvat-xml", "yolo"]
)
@pytest.mark.parametrize("orientation", TURNED)
def test_labels_drawn_either_way_line_up(tmp_path, orientation, format):
    is_settled_by_size = orientation >= 5 and format != "yolo"
    for use, mask in {"applied": BLOOD, "ignored": stored(BLOOD, orientation)}.items():
        root = write_rotated_dataset(tmp_path / use, format, orientation, mask)
        assert_labels(root, {"blood": BLOOD}, mask_class="blood", exif=use)
        if is_settled_by_size or (use == "applied" and format in ("cvat-masks", "cvat-xml", "yolo")):
            assert_labels(root, {"blood": BLOOD}, mask_class="blood")
            assert any("EXIF" in warning for warning in check(root, mask_class="blood").warnings)
        elif format not in ("cvat-masks", "cvat-xml", "yolo"):
            assert "--exif ignored" in error_message(root, mask_class="blood")


def test_a_square_image_does_not_show_which_way_it_was_labelled(tmp_path):
    files = {"images/a.png": encode_with_orientation(scene()[:, -HEIGHT:], 6), "blood/a.png": BLOOD[:, -HEIGHT:]}
    assert "EXIF" in error_message(write(tmp_path, files))
    assert "EXIF" not in str(check(tmp_path, exif="ignored").warnings)


def test_a_mask_with_its_own_orientation_or_no_marks_is_unambiguous(tmp_path):
    image = encode_with_orientation(stored(scene(), 3), 3)
    files = {"images/a.png": image, "blood/a.png": encode_with_orientation(stored(BLOOD, 3), 3)}
    write(tmp_path, files | {"images/b.png": image, "blood/b.png": 0 * BLOOD})
    assert_labels(tmp_path, {"blood": BLOOD}, {"blood": 0 * BLOOD})


@pytest.mark.parametrize("format", WRITERS)
def test_an_export_leaves_no_orientation_to_apply(tmp_path, format):
    ((sample, _),) = read(write_rotated_dataset(tmp_path / "set", "class-folders", 3, stored(BLOOD, 3)), exif="ignored")
    export_dataset([sample], format, tmp_path / "out")
    ((exported, labels),) = read(tmp_path / "out")
    np.testing.assert_equal((np.asarray(Image.open(exported.image)), labels), (scene(), {"blood": BLOOD}))
