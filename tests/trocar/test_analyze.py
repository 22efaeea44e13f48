"""`trocar analyze` and `trocar segment`, as a user runs them."""

import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from ml.segment.choice import find_gpu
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
