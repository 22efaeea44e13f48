"""Losses on logits, targets and weights, each of shape (batch, classes, height, width). Weight 0 ignores a pixel.

A miss cost, for all classes or for each, multiplies the weight of the foreground.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

PIXELS = (0, 2, 3)
DICE_SMOOTHING = 0.002  # of the pixels, so that a batch with no foreground still has a gentle slope


def bce_dice(logits: Tensor, targets: Tensor, weights: Tensor, miss_costs: Tensor | float = 1) -> Tensor:
    """Return cross-entropy plus one minus Dice. Dice is pooled over the batch, like the reported score."""
    targets, weights = apply_miss_costs(targets, weights, miss_costs)
    counted = weights.sum(PIXELS)
    entropy = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none").sum(PIXELS)
    found = logits.sigmoid() * weights
    smoothing = DICE_SMOOTHING * counted + 1
    dice = (2 * (found * targets).sum(PIXELS) + smoothing) / ((found + targets * weights).sum(PIXELS) + smoothing)
    return (entropy / counted.clamp(min=1) + 1 - dice).mean()


def class_balanced(logits: Tensor, targets: Tensor, weights: Tensor, miss_costs: Tensor | float = 1) -> Tensor:
    """Return a cross-entropy in which foreground and background have equal total weight."""

    def mean(log_probability: Tensor, share: Tensor) -> Tensor:
        return (log_probability * share).sum(PIXELS) / share.sum(PIXELS).clamp(min=1)

    foreground = mean(F.logsigmoid(logits), targets * weights)
    background = mean(F.logsigmoid(-logits), (1 - targets) * weights)
    return -((miss_costs * foreground + background) / (miss_costs + 1)).mean()


def apply_miss_costs(targets: Tensor, weights: Tensor, miss_costs: Tensor | float) -> tuple[Tensor, Tensor]:
    """Return targets and weights in which each class's foreground is weighted by its miss cost."""
    foreground = targets * torch.as_tensor(miss_costs, device=targets.device).reshape(-1, 1, 1)
    counted = foreground + 1 - targets
    return foreground / counted, weights * counted


LOSSES = {"bce-dice": bce_dice, "class-balanced": class_balanced}
