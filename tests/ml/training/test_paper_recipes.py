"""The papers' recipes state what was published, and their models can be put to work."""

import json

import pytest
from click.testing import CliRunner

from ml.errors import BadInput
from ml.training.recipe import RECIPES, Recipe
from ml.training.run import train
from tests.ml.analysis.cases import operation
from tests.ml.training.tiny import drawn_samples
from tests.ml.video.drawn import save
from trocar.cli import main

STAGES = ("blood-unet-1", "blood-unet-2", "blood-unet-3")


def shrunk(name, **network):
    recipe = RECIPES.load(name).model_dump(exclude_unset=True)
    recipe["training"] |= {"epochs": 1, "checks": 1}
    if "network" in recipe:
        recipe["network"] |= {"width": 4, **network}
        recipe["input"] |= {"width": 64, "height": 32}
    return Recipe.model_validate(recipe)


def test_eugnet_is_as_published_and_gridmask_is_the_only_difference():
    plain, masked = RECIPES.load("eugnet"), RECIPES.load("eugnet-gridmask")
    training = plain.training
    assert (training.epochs, training.loss, training.schedule) == (40, "class-balanced", "cyclical")
    assert (training.lowest_rate, training.rate) == (1e-4, 1e-2)
    assert (plain.augment.gridmask, masked.augment.gridmask.probability) == (None, 1)
    others = {"name": True, "augment": {"gridmask"}}
    assert plain.model_dump(exclude=others) == masked.model_dump(exclude=others)


def test_the_blood_stages_are_as_published_and_train_alike():
    first, *later = map(RECIPES.load, STAGES)
    training = first.training
    assert (first.network.width, first.input.size_for(1920, 1080)) == (64, (512, 512))
    assert (training.epochs, training.batch, training.loss, training.keep) == (20, 1, "bce-dice", "best")
    assert (training.schedule, training.rate, training.clip_norm) == ("constant", 3e-4, 1)
    for stage in later:
        assert (stage.training, stage.augment) == (training, first.augment)
        with pytest.raises(BadInput, match="name the model"):
            stage.check_start(None)


def test_their_models_train_export_and_pair_up_in_an_analysis(tmp_path):
    samples = drawn_samples(tmp_path / "frames")
    instruments = train(shrunk("eugnet-gridmask", second_input=True), [samples], tmp_path / "eugnet")
    blood = None
    for stage in STAGES:
        blood = train(shrunk(stage), [samples], tmp_path / stage, start=blood)
    assert (blood.card.parent.name, blood.card.network.kind, blood.card.input.width) == ("blood-unet-2", "unet", 64)

    video = save(tmp_path / "case.mp4", [operation(30)] * 4).path
    options = ["--model", instruments.path, "--model", blood.path, "--out", tmp_path / "out", "--bench"]
    result = CliRunner().invoke(main, ["analyze", *map(str, [video, *options])])

    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "out" / "report.json").read_text("utf-8"))
    assert all(name in report["model"]["name"] for name in ("eugnet-gridmask", "blood-unet-3"))
    assert report["summary"]["max_area_px"] is not None
