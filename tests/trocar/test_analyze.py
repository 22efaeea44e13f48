"""`trocar analyze` and `trocar segment`, as a user runs them."""

import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze
from ml.segment.bundle import open_bundle
from ml.segment.selection import find_gpu
from tests.ml.analysis.cases import Results, operation, pool
from tests.ml.segment.toy_model import toy_model
from tests.ml.video.drawn import save
from trocar.cli import main


def trocar(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def toy(tmp_path):
    return toy_model(tmp_path / "toy").path


def test_analyze_joins_parts_and_needs_no_torch(tmp_path, toy):
    parts = [save(tmp_path / name, [operation(30)] * 3).path for name in ("żółć 100%.mp4", "2.mp4")]
    arguments = ["analyze", *parts, "--out", tmp_path / "100% done", "--model", toy, "--title", "Case 7"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "trocar", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0
    assert find_gpu() or " torch\n" not in done.stderr
    results = Results(tmp_path / "100% done")
    assert (results.report["title"], results.column("frame")) == ("Case 7", list(range(6)))


def test_a_bad_part_gets_one_line_and_leaves_nothing(tmp_path, toy):
    (tmp_path / "notes.mp4").write_text("Notes")
    good = save(tmp_path / "good.mp4", [operation()]).path
    result = trocar("analyze", good, tmp_path / "notes.mp4", "--out", tmp_path / "out", "--model", toy)
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1 and "notes.mp4: it is not a video file" in result.stderr
    assert not (tmp_path / "out").exists()


def test_segment_writes_masks_at_each_size(tmp_path, toy):
    (images := tmp_path / "images").mkdir()
    Image.fromarray(operation(30)).save(images / "a.1.png")
    Image.fromarray(operation(30)).resize((701, 333)).save(images / "żółć.JPG")
    (images / "._a.png").write_text("left by macOS")
    assert trocar("segment", images, "--out", tmp_path / "out", "--model", toy).exit_code == 0
    blood = np.asarray(Image.open(tmp_path / "out/blood/a.1.png"))
    assert np.unique(blood).tolist() == [0, 255]
    assert ((blood > 0) != pool(30)).sum() < 0.05 * pool(30).sum()
    assert Image.open(tmp_path / "out/instrument/żółć.png").size == (701, 333)


@pytest.mark.parametrize(("other", "message"), [("b.png", "b.png: damaged"), ("a.jpg", "would overwrite")])
def test_segment_writes_nothing_if_an_image_is_bad(tmp_path, toy, other, message):
    (images := tmp_path / "images").mkdir()
    Image.fromarray(operation()).save(images / "a.png")
    (images / other).write_text("not a picture")
    result = trocar("segment", images, "--out", tmp_path / "out", "--model", toy)
    assert result.exit_code == 1 and message in result.stderr
    assert not list(tmp_path.glob("out/**/*.png"))


def test_segment_labels_a_folder_but_overwrites_no_label_of_it(tmp_path, toy):
    (images := tmp_path / "set" / "images").mkdir(parents=True)
    Image.fromarray(operation(30)).save(images / "a.png")
    assert trocar("segment", images, "--out", images.parent, "--model", toy).exit_code == 0
    (mask := images.parent / "blood" / "a.png").write_text("corrected")
    result = trocar("segment", images, "--out", images.parent, "--model", toy)
    assert result.exit_code == 1 and "would be overwritten" in result.stderr
    assert mask.read_text() == "corrected"


def test_areas_are_hidden_by_box_by_time_or_by_both(tmp_path, toy):
    video = save(tmp_path / "a.mp4", [operation()] * 10, rate=5).path
    areas = ["--hide", "10,20,30,40", "--hide", "0:01-1.5", "--hide", " 1, 2, 3.5, 4 @ 1.2-9"]
    assert trocar("analyze", video, "--out", tmp_path / "out", "--model", toy, *areas).exit_code == 0
    listed = Results(tmp_path / "out").report["redactions"]
    assert [
        (each["kind"], each["start_s"], each["end_s"], each["box"] and [*each["box"].values()]) for each in listed
    ] == [
        ("manual", 0, 2, [10, 20, 30, 40]),
        ("manual", 1, 1.5, None),
        ("manual", 1.2, 2, [1, 2, 3.5, 4]),
    ]


@pytest.mark.parametrize(
    ("area", "cause"),
    [("1,2,3", "LEFT,TOP"), ("1,2,3,4@5", "a start and an end"), ("300,0,9,9", "256×144"), ("5-6", "lasts only")],
)
def test_an_area_that_would_hide_nothing_is_refused(tmp_path, toy, area, cause):
    video = save(tmp_path / "a.mp4", [operation()]).path
    refused = trocar("analyze", video, "--out", tmp_path / "out", "--model", toy, "--hide", area)
    assert refused.exit_code and cause in refused.output and not (tmp_path / "out").exists()


def test_a_second_run_on_one_folder_is_refused_and_leaves_the_first_alone(tmp_path, toy):
    part, answers = save(tmp_path / "a.mp4", [operation()] * 3), []

    def start_another(_):
        answers.append(trocar("analyze", part.path, "--out", tmp_path / "out", "--model", toy))

    analyze([part], tmp_path / "out", Options((open_bundle(toy),)), progress=start_another)
    assert answers and all(each.exit_code and "another run is writing" in each.output for each in answers)
    assert len(Results(tmp_path / "out").rows) == 3 and not list((tmp_path / "out").glob(".*"))
