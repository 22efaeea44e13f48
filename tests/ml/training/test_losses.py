import pytest
import torch

from ml.training.losses import LOSSES, apply_miss_costs, class_balanced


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


@pytest.mark.parametrize("target", [0.0, 0.4, 1.0])
def test_a_miss_cost_multiplies_the_loss_on_its_own_class_and_foreground_only(target):
    logits, targets = torch.full((1, 2, 1, 1), -1.0), torch.full((1, 2, 1, 1), target)
    costs, entropy = torch.tensor([1, 3]), torch.nn.functional.binary_cross_entropy_with_logits
    found = entropy(logits, *apply_miss_costs(targets, torch.ones_like(targets), costs), reduction="none")
    torch.testing.assert_close(found, entropy(logits, targets, pos_weight=costs[:, None, None], reduction="none"))


@pytest.mark.parametrize("loss", LOSSES.values())
def test_under_every_loss_a_miss_cost_pulls_its_own_class_towards_foreground(loss):
    logits, targets = torch.zeros(1, 2, 8, 8, requires_grad=True), torch.eye(8).expand(1, 2, 8, 8)
    loss(logits, targets, torch.ones_like(targets), torch.tensor([1, 3])).backward()
    even, costly = -logits.grad.sum((0, 2, 3))
    assert costly > even + 0.01
