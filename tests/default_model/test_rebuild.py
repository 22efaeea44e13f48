"""Runs the rebuild command for two steps on drawn frames."""

import cv2
import pytest
from click.testing import CliRunner

from default_model.__main__ import main
from ml.segment.bundle import DEFAULT, open_bundle
from ml.training.recipe import RECIPES
from tests.ml.training.tiny import drawn_samples

FOLDERS = {
    "frames/train/cholecseg8k": ["instrument", "blood"],
    "frames/train/endoscapes": ["instrument"],
    "frames/train/m2caiseg": ["instrument", "blood"],
    "frames/train/robustmis": ["instrument"],
    "more-frames/mixed": ["instrument"],
    "more-frames/intermountain-inside": [],
    "more-frames/intermountain-room": [],
    "frames/val/validation": ["instrument"],
    "more-frames/dabber": ["blood"],
    "frames/test/unseen": ["instrument"],
}


@pytest.fixture
def data(tmp_path):
    for folder, classes in FOLDERS.items():
        source = tmp_path / "data" / folder
        for sample in drawn_samples(source / "images", classes, [f"{source.name}1"]):
            for name, mask in sample.read_labels().items():
                (source / name).mkdir(exist_ok=True)
                cv2.imwrite(str(source / name / sample.image.name), mask * 255)
    return tmp_path / "data"


def test_the_rebuild_trains_on_no_validation_or_test_case(data, tmp_path, monkeypatch):
    short = RECIPES.parse('extends = "default"\n[training]\nsteps = 2\nbatch = 2\ncrop = [64, 64]\nchecks = 1', "")
    monkeypatch.setattr(type(RECIPES), "load", lambda *_: short)
    arguments = [data, DEFAULT, "--work", tmp_path / "work", "--out", tmp_path / "out"]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    card = open_bundle(tmp_path / "out").card
    assert {"mixed1", "intermountain-inside1", "intermountain-room1"} <= set(card.trained_cases)
    assert not {"validation1", "dabber1", "unseen1"} & set(card.trained_cases)
    assert {"validation1", "dabber1"} <= set(card.validated_cases)
    assert card.parent.sha256 == open_bundle().sha256
    assert card.scores.keys() >= {"validation", "test"}
