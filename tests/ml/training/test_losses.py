import pytest
import torch

from ml.training.losses import LOSSES, class_balanced


@pytest.mark.parametrize("loss", LOSSES.values())
def test_unknown_classes_and_ignored_pixels_teach_nothing(loss):
    logits = torch.zeros(2, 2, 4, 4, requires_grad=True)
    weights = torch.ones_like(logits)
    weights[:, 1], weights[:, 0, 0] = 0, 0
    loss(logits, torch.eye(4).expand_as(logits), weights).backward()
    assert torch.equal(logits.grad != 0, weights == 1)


def test_one_foreground_pixel_weighs_as_much_as_all_the_background():
    logits, targets = torch.zeros(1, 1, 8, 8, requires_grad=True), torch.zeros(1, 1, 8, 8)
    targets[..., 0, 0] = 1
    class_balanced(logits, targets, torch.ones_like(targets)).backward()
    assert logits.grad.sum().item() == pytest.approx(0, abs=1e-6)
