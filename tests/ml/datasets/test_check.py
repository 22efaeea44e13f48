import json

import numpy as np
from click.testing import CliRunner
from PIL import Image

from ml.datasets.duplicates import MIN_DUPLICATE_SIMILARITY, find_near_duplicates
from tests.ml.datasets.sets import BLOOD, INSTRUMENT, check, error_message, scene, write
from trocar.cli import main


def frame(root, split, stem, seed, mask=BLOOD):
    return write(root / split, {f"images/{stem}.jpg": scene(seed), f"blood/{stem}.png": mask})


def test_report_of_a_valid_dataset(tmp_path):
    frame(tmp_path, "train", "a__1", 1)
    frame(tmp_path, "train", "a__2", 1, BLOOD * 0)
    frame(tmp_path, "val", "b__1", 2)
    report = check(tmp_path)
    assert (report.frames, report.cases, report.case_frames) == (3, 2, {"a": 2, "b": 1})
    assert (report.pixels, report.labelled_frames, report.frames_showing) == (
        {"blood": 1920},
        {"blood": 3},
        {"blood": 2},
    )
    assert report.splits["train"].model_dump() == {"frames": 2, "cases": 1}
    assert report.warnings == []


def test_what_is_missing_is_reported(tmp_path):
    frame(tmp_path, "train", "a__1", 1)
    write(tmp_path, {"train/images/a__2.jpg": None, "test/images/c__1.jpg": None, "train/blood/a__3.png": BLOOD})
    report = check(tmp_path)
    assert report.missing_masks == ["test/images/c__1.jpg", "train/images/a__2.jpg"]
    assert report.missing_images == ["train/blood/a__3.png"]
    assert "one case" in report.warnings[-1]


def test_every_unreadable_file_is_named_at_once(tmp_path):
    frame(tmp_path, "train", "a__1", 1, BLOOD.T)
    frame(tmp_path, "train", "a__2", 2)
    image = tmp_path / "train/images/a__2.jpg"
    image.write_bytes(image.read_bytes()[:-500])
    assert error_message(tmp_path).splitlines() == [
        "train/blood/a__1.png: the mask is 64×96, but its image is 96×64",
        "train/images/a__2.jpg: damaged, or not an image",
    ]


def test_near_copies_and_cases_across_a_split(tmp_path):
    for number in range(4):
        frame(tmp_path, "train", f"a__{number}", number)
    frame(tmp_path, "test", "a__9", 9)
    darker_and_larger = Image.fromarray(scene(2) // 4 * 3).resize((192, 128))
    write(tmp_path, {"val/images/b__1.jpg": darker_and_larger, "val/blood/b__1.png": BLOOD.repeat(2, 0).repeat(2, 1)})
    report = check(tmp_path)
    assert report.near_copies == [("val/images/b__1.jpg", "train/images/a__2.jpg")]
    assert report.cases_across_splits == ["a"]
    assert len(report.warnings) == 2


def test_the_blockwise_search_agrees_with_comparing_all_pairs():
    random = np.random.default_rng(0)
    fingerprints = random.normal(size=(900, 12))
    fingerprints /= np.linalg.norm(fingerprints, axis=1, keepdims=True)
    groups = np.repeat(list("cab"), [200, 400, 300])[random.permutation(900)]
    similarity = np.where(
        groups[:, None] > groups, fingerprints @ fingerprints.T, 0
    )  # the larger groups come first in the alphabet
    expected = {
        (row, similarity[row].argmax()) for row in np.flatnonzero(similarity.max(axis=1) >= MIN_DUPLICATE_SIMILARITY)
    }
    assert set(find_near_duplicates(fingerprints, list(groups))) == expected != set()


def test_different_real_operations_are_not_near_duplicates(footage):
    report = check(footage / "frames" / "val", resplit=True)
    assert report.near_copies == report.missing_masks == []
    assert report.labelled_frames["blood"] < report.labelled_frames["instrument"] == report.frames


def test_the_command(tmp_path):
    write(tmp_path, {"images/a.jpg": None, "masks/a.png": INSTRUMENT + 255 * BLOOD})
    command = ["dataset", "check", str(tmp_path), "--label", "1=Instrument", "--label", "255=ignore"]
    text = CliRunner().invoke(main, command).output
    assert "512 pixels, in 1 of the 1 frame labelled for it; 960 ignored" in text
    assert "not labelled, so unknown" in text
    assert json.loads(CliRunner().invoke(main, [*command, "--json"]).output)["pixels"] == {"instrument": 512}
    assert "is not LABEL=MEANING" in CliRunner().invoke(main, [*command, "--label", "1=liver"]).stderr
