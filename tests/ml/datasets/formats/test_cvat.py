import numpy as np
import pytest

from ml.datasets.sample import IGNORE
from tests.ml.datasets.sets import (
    BLOOD,
    BOTH,
    BOXES,
    INSTRUMENT,
    area,
    assert_labels,
    cases_and_splits,
    check,
    coloured,
    corners,
    error_message,
    read,
    write,
)

LABELMAP = "# label:color_rgb:parts:actions\nGrasper:51,221,255::\nbackground:0,0,0::\nBlood:250,50,83::\n"
COLOURS = coloured((51, 221, 255), (250, 50, 83))


def mask_set(root, labelmap=LABELMAP, mask=COLOURS):
    return write(root, {"JPEGImages/a.PNG": None, "SegmentationClass/a.png": mask, "labelmap.txt": labelmap})


@pytest.mark.parametrize("mask", [COLOURS, INSTRUMENT + 2 * BLOOD])
@pytest.mark.parametrize(
    "labelmap",
    [LABELMAP, "\ufeff" + LABELMAP.replace("\n", " \r\n\r\n"), LABELMAP.replace(",", ", ").replace("::", "")],
)
def test_masks_in_colour_or_by_number(tmp_path, labelmap, mask):
    assert_labels(mask_set(tmp_path, labelmap, mask), BOTH)


def test_labels_with_no_colours_have_those_of_pascal_voc(tmp_path):
    assert_labels(mask_set(tmp_path, "background:::\nGrasper:::\nBlood:::", coloured((128, 0, 0), (0, 128, 0))), BOTH)


@pytest.mark.parametrize("listed", ["a\n", "a.png\n"])
def test_image_sets_give_the_split(tmp_path, listed):
    write(mask_set(tmp_path), {"ImageSets/Segmentation/Validation.txt": listed, "SegmentationObject/a.png": BLOOD})
    assert cases_and_splits(tmp_path)[0][1] == "val"


@pytest.mark.parametrize(
    ("labelmap", "cause"),
    [
        (LABELMAP.encode("utf-16"), "save it as UTF-8"),
        (LABELMAP.replace("Grasper", "Faßzange").encode("cp1252"), "zange=MEANING"),
        (LABELMAP + "liver 1,2,3\n", "line 5"),
        (LABELMAP + "liver:250,50,83::\n", "liver has the colour of Blood"),
        (LABELMAP + "Gauze:1,2,3::\n", "--label 'Gauze=MEANING'"),
        (LABELMAP.replace("250", "251"), "#fa3253"),
    ],
)
def test_an_invalid_labelmap_is_reported(tmp_path, labelmap, cause):
    assert cause in error_message(mask_set(tmp_path, labelmap))


def test_an_export_without_images_says_so(tmp_path):
    assert "without their images" in error_message(
        write(tmp_path, {"SegmentationClass/a.png": BLOOD, "labelmap.txt": ""})
    )


def polygon(label, box=None, more=""):
    points = ";".join(f"{x:.2f},{y:.2f}" for x, y in corners(*(box or BOXES[label])))
    return f'<polygon label="{label}" points="{points}" {more}/>'


def xml_set(root, shapes, meta=""):
    text = f'<annotations>{meta}<image id="0" name="a.jpg" width="96" height="64">{shapes}</image></annotations>'
    return write(root, {"images/a.jpg": None, "annotations.xml": text})


def test_polygons(tmp_path):
    assert_labels(xml_set(tmp_path, polygon("instrument") + polygon("blood")), BOTH)


def test_xml_of_another_name_may_be_utf_16(tmp_path):
    file = xml_set(tmp_path, polygon("instrument") + polygon("blood")) / "annotations.xml"
    file.rename(tmp_path / "task.xml").write_text((tmp_path / "task.xml").read_text(), "utf-16")
    assert_labels(tmp_path, BOTH)


def test_run_lengths_go_along_the_rows_of_their_box(tmp_path):
    xml_set(tmp_path, '<mask label="blood" rle="1, 3, 2" left="10" top="20" width="3" height="2"/>')
    assert_labels(tmp_path, {"blood": area(11, 20, 13, 21) | area(10, 21, 11, 22)})


def test_an_ellipse_turns_clockwise(tmp_path):
    [(_, labels)] = read(xml_set(tmp_path, '<ellipse label="blood" cx="48" cy="32" rx="30" ry="8" rotation="45"/>'))
    assert labels["blood"].sum() == pytest.approx(np.pi * 30 * 8, rel=0.03)
    assert labels["blood"][32 + 18, 48 + 18] and not labels["blood"][32 - 18, 48 + 18]


@pytest.mark.parametrize(("layer", "blood"), [(0, area(0, 0, 96, 64)), (1, 1 - INSTRUMENT)])
def test_only_a_higher_layer_hides_other_shapes(tmp_path, layer, blood):
    xml_set(tmp_path, polygon("instrument", more=f'z_order="{layer}"') + polygon("blood", (0, 0, 96, 64)))
    assert_labels(tmp_path, {"instrument": INSTRUMENT, "blood": blood})


def test_what_is_in_a_box_is_unknown(tmp_path):
    xml_set(tmp_path, polygon("instrument") + '<box label="hook" xtl="48" ytl="32" xbr="88" ybr="56"/>')
    assert_labels(tmp_path, {"instrument": INSTRUMENT + IGNORE * BLOOD})


@pytest.mark.parametrize(
    ("kind", "use", "known"),
    [
        ("any", "", True),
        ("tag", "", False),
        ("any", '<tag label="blood"/>', False),
        ("any", '<box label="blood" xtl="1" ytl="1" xbr="9" ybr="9"/>', False),
    ],
)
def test_a_declared_label_counts_only_if_it_is_for_outlines(tmp_path, kind, use, known):
    meta = f"<meta><job><labels><label><name>blood</name><type>{kind}</type></label></labels></job></meta>"
    assert ("blood" in check(xml_set(tmp_path, polygon("instrument") + use, meta), unmarked="empty").pixels) == known


def test_tracks_of_a_video(tmp_path):
    shapes = polygon("blood", more='frame="1" outside="0"') + polygon("blood", more='frame="2" outside="1"')
    text = (
        f'<annotations><meta><task><name>op 7</name></task></meta><track label="blood">{shapes}</track></annotations>'
    )
    write(tmp_path, {f"images/frame_00000{number}.PNG": None for number in range(3)} | {"annotations.xml": text})
    [(sample, labels)] = read(tmp_path)
    assert (sample.name, sample.case) == ("images/frame_000001.PNG", "op 7")
    np.testing.assert_equal(labels, {"blood": BLOOD})


def test_a_project_keeps_its_subsets_and_tasks_apart(tmp_path):
    tasks = "".join(f"<task><id>{number}</id><name>op{number}</name></task>" for number in (1, 2))
    images = "".join(
        f'<image name="frame_000000" subset="{subset}" task_id="{task}">{polygon("blood")}</image>'
        for task, subset in ((1, "Train"), (2, "Test"))
    )
    text = f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{images}</annotations>"
    write(tmp_path, {"images/Train/frame_000000.png": None, "images/Test/frame_000000.png": None, "x.xml": text})
    assert cases_and_splits(tmp_path) == [("op2", "test"), ("op1", "train")]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ("<polygon", "not valid XML"),
        ('<polygon label="blood"/>', "'points'"),
        ('<polygon label="blood" points="1,5,2,5;3,5,4,5;5,5,6,5"/>', "bad number"),
        ('<polygon label="blood" points="1,1;9,nan;9,9"/>', "outside the image"),
        ('<mask label="blood" rle="1, 3" left="0" top="0" width="3" height="2"/>', "do not add up"),
        ('<mask label="blood" rle="1" left="0" top="0" width="999999" height="999999"/>', "outside the image"),
    ],
)
def test_invalid_xml_is_reported(tmp_path, shapes, cause):
    message = error_message(xml_set(tmp_path, shapes))
    assert cause in message and "annotations.xml" in message


def test_entities_are_refused(tmp_path):
    write(tmp_path, {"annotations.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>'})
    assert "entities" in error_message(tmp_path)
