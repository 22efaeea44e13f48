import csv
from dataclasses import replace

import pytest
import torch

from ml.datasets.images import read_image
from ml.errors import BadInput
from ml.segment.bundle import WEIGHTS
from ml.segment.engine import Segmenter
from ml.segment.networks.unet import UNet
from ml.training.recipe import Recipe
from ml.training.run import train
from tests.ml.training.tiny import drawn_samples, tiny_recipe


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return drawn_samples(tmp_path_factory.mktemp("frames"))


@pytest.fixture(scope="module")
def trained(samples, tmp_path_factory):
    recipe = tiny_recipe(network={"kind": "unet", "width": 8}, steps=70, batch=3, rate=0.02)
    credit = recipe.card.model_copy(update={"licence": "CC BY-NC-SA 4.0", "data": ("Drawn",)})
    return train(recipe.model_copy(update={"card": credit}), [samples], tmp_path_factory.mktemp("run"))


def test_a_run_learns_and_shows_its_course(trained):
    assert min(trained.card.scores["validation"].values()) > 0.7
    with (trained.path.parent / "curves.csv").open() as file:
        first, last = csv.DictReader(file)
    assert (first["step"], last["step"]) == ("35", "70")
    assert float(last["validation_loss"]) < float(first["validation_loss"])
    assert {"curves.svg", "samples.jpg"} <= {path.name for path in trained.path.parent.iterdir()}
    assert len(trained.card.trained_cases) == 2
    assert set(trained.card.trained_cases + trained.card.validated_cases) == {"a", "b", "c"}


def test_a_stopped_run_resumes_to_the_very_weights_of_an_unbroken_one(samples, tmp_path):
    recipe = tiny_recipe({"flip": 0.5, "paint_blood": 0.5, "mixup": 0.5, "gridmask": {}}, steps=6, average=0.5)

    def stop_late(done):
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(recipe, [samples], tmp_path / "broken", progress=stop_late)
    assert not (tmp_path / "broken/model.zip").exists()
    seen = []
    resumed = train(recipe, [samples], tmp_path / "broken", progress=seen.append)
    assert seen[0] > 0.4
    assert resumed.read(WEIGHTS) == train(recipe, [samples], tmp_path / "whole").read(WEIGHTS)


def test_corrected_labels_are_not_taken_for_the_finished_run(samples, tmp_path):
    train(tiny_recipe(steps=1), [samples], tmp_path)
    corrected = [replace(samples[0], read_labels=samples[1].read_labels), *samples[1:]]
    with pytest.raises(BadInput, match="choose a new folder"):
        train(tiny_recipe(steps=1), [corrected], tmp_path)


def test_fine_tuning_on_one_class_keeps_the_other_and_the_licence(trained, samples, tmp_path):
    recipe = Recipe(name="tuned", fine_tune=True, training={"steps": 20, "batch": 3, "rate": 0.003, "checks": 1})
    tuned = train(recipe, [drawn_samples(tmp_path / "frames", ["instrument"])], tmp_path / "run", trained)
    found = Segmenter(tuned)(read_image(samples[0].image)[None]).probabilities["blood"][0] > 0.5
    truth = samples[0].read_labels()["blood"] == 1
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.7
    assert tuned.card.parent.sha256 == trained.sha256
    assert (tuned.card.licence, tuned.card.data) == ("CC BY-NC-SA 4.0", ("Drawn",))
    assert tuned.card.scores["validation"]["blood"] is None
    with (tmp_path / "run" / "curves.csv").open() as file:
        before, _ = csv.DictReader(file)
    assert (before["step"], before["loss"]) == ("0", "") and float(before["instrument_dice"]) > 0.7


def test_a_loss_that_is_not_a_number_fails_with_advice(samples, tmp_path, monkeypatch):
    forward = UNet.forward
    monkeypatch.setattr(UNet, "forward", lambda self, image, previous: forward(self, image * torch.nan))
    with pytest.raises(BadInput, match="a tenth of the recipe's rate"):
        train(tiny_recipe(), [samples], tmp_path)


def test_running_out_of_memory_fails_with_advice(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(UNet, "forward", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(BadInput, match="lower the recipe's batch"):
        train(tiny_recipe(), [samples], tmp_path)


def test_a_cpu_with_bfloat16_trains_in_it(samples, tmp_path, monkeypatch):
    kinds, forward = set(), UNet.forward

    def watched(self, *images):
        logits = forward(self, *images)
        kinds.add(logits.masks.dtype)
        return logits

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(UNet, "forward", watched)
    train(tiny_recipe(steps=1), [samples], tmp_path)
    assert torch.bfloat16 in kinds
