import numpy as np
import pytest
import torch

from ml.training.mixing import Batch, cutmix, mixup


def black_and_white(black_weight=1.0):
    """Each frame's target is its own colour, so the two must stay equal."""
    image = torch.tensor([0.0, 1.0]).view(2, 1, 1, 1).expand(2, 3, 24, 40)
    weights = torch.tensor([black_weight, 1.0]).view(2, 1, 1, 1).expand(2, 2, 24, 40)
    return Batch(image, image.clone(), image[:, :2], weights)


@pytest.mark.parametrize("mix", [mixup, cutmix])
def test_targets_and_the_second_input_follow_the_picture(mix):
    mixed = mix(black_and_white(), np.random.default_rng(0))
    assert 0 < mixed.image[0].mean() < 1
    torch.testing.assert_close(mixed.targets, mixed.image[:, :2])
    torch.testing.assert_close(mixed.previous, mixed.image)
    torch.testing.assert_close(mixed.weights, torch.ones_like(mixed.weights))


@pytest.mark.parametrize("mix", [mixup, cutmix])
def test_an_unknown_label_never_becomes_background(mix):
    mixed = mix(black_and_white(black_weight=0), np.random.default_rng(0))
    torch.testing.assert_close(mixed.weights, mixed.image[:, :2])
    torch.testing.assert_close(mixed.targets, (mixed.weights > 0).float())


def test_cutmix_pastes_one_box():
    pasted = cutmix(black_and_white()._replace(previous=None), np.random.default_rng(0)).image[0, 0]
    assert torch.equal(pasted, torch.outer(pasted.amax(1), pasted.amax(0)))
