from dataclasses import replace

import numpy as np
import pytest
import torch

from ml.datasets.images import read_image
from ml.errors import BadInput
from ml.segment.bundle import WEIGHTS
from ml.segment.card import Card, NetworkSpec
from ml.segment.engine import Segmenter
from ml.segment.networks import build
from ml.training.device import Device
from ml.training.learner import Learner
from ml.training.mixing import Batch
from ml.training.run import train
from ml.training.teacher import Teacher
from tests.ml.training.tiny import drawn_samples, tiny_recipe

LIGHT = {"kind": "light", "encoder": "test_resnet", "width": 8}
CPU = Device("cpu", torch.float32)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return drawn_samples(tmp_path_factory.mktemp("frames"))


def light_recipe(**training):
    return tiny_recipe(network=LIGHT, **training).model_copy(update={"pretrained": False})


@pytest.fixture(scope="module")
def teacher(samples, tmp_path_factory):
    return train(light_recipe(steps=50, batch=3, rate=0.03), [samples], tmp_path_factory.mktemp("teacher"))


def test_answers_count_for_their_share_beside_a_label_and_wholly_in_its_gaps():
    network, student = (build(NetworkSpec(**LIGHT), 1).eval() for _ in range(2))
    image, weights = torch.randn(2, 3, 64, 64), torch.tensor([1.0, 0]).view(2, 1, 1, 1).expand(2, 1, 64, 64)
    batch = Batch(image, None, torch.ones(2, 1, 64, 64), weights)
    advised, feature_loss = Teacher(network, student, [True], CPU).distil(batch, student(image), 0.25)
    answer = network(image).masks.sigmoid()
    assert torch.allclose(advised.targets[0], 0.75 + 0.25 * answer[0])
    assert torch.allclose(advised.targets[1], answer[1])
    assert advised.weights.all()
    assert 0 < feature_loss < 2


def test_a_class_on_which_the_teacher_is_not_heeded_keeps_its_labels_and_its_gaps():
    recipe = light_recipe(teacher_classes=["instrument"])
    network, student = (build(recipe.network, 2) for _ in range(2))
    card = Card(name="student", classes=("instrument", "blood"))
    image, marks = torch.randn(2, 3, 64, 64), torch.rand(2, 2, 2, 64, 64).round()
    batch = Batch(image, None, *marks)
    advised, _ = Learner(student, card, recipe, CPU, network).teacher.distil(batch, student(image), 0.5)
    assert torch.equal(advised.targets[:, 1], batch.targets[:, 1])
    assert torch.equal(advised.weights[:, 1], batch.weights[:, 1])
    assert advised.weights[:, 0].all()


def test_a_student_learns_what_only_its_teacher_was_told(teacher, samples, tmp_path):
    def doubted(sample):
        labels = sample.read_labels() | {"blood": np.full((64, 64), 255, np.uint8)}
        return replace(sample, read_labels=labels.copy, case=f"other-{sample.case}")

    recipe = light_recipe(steps=50, batch=3, rate=0.03, keep="last")
    student = train(recipe, [[doubted(sample) for sample in samples]], tmp_path, teacher=teacher)
    found = Segmenter(student)(read_image(samples[0].image)[None]).probabilities["blood"][0] > 0.5
    truth = samples[0].read_labels()["blood"] == 1
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.7
    assert set(teacher.card.trained_cases) < set(student.card.trained_cases)


def test_a_taught_run_resumes_to_the_weights_of_an_unbroken_one(teacher, samples, tmp_path):
    def stop_late(done):
        if done > 0.5:
            raise KeyboardInterrupt

    def run(folder, **options):
        return train(light_recipe(), [samples], tmp_path / folder, teacher=teacher, **options)

    with pytest.raises(KeyboardInterrupt):
        run("broken", progress=stop_late)
    assert run("broken").read(WEIGHTS) == run("whole").read(WEIGHTS)


def test_a_teacher_of_other_classes_is_refused(teacher, samples, tmp_path):
    with pytest.raises(BadInput, match="its student's classes"):
        train(light_recipe().model_copy(update={"classes": ("blood",)}), [samples], tmp_path, teacher=teacher)
