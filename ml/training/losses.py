"""Losses on logits, targets and weights, all as batch, classes, height, width. A weight of 0 leaves a pixel out.

A miss cost, one for all classes or one for each, says how many times over the foreground counts.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

PIXELS = (0, 2, 3)
DICE_SMOOTHING = 0.002  # of the pixels, so that a batch with no foreground still has a gentle slope


def bce_dice(logits: Tensor, targets: Tensor, weights: Tensor, miss_costs: Tensor | float = 1) -> Tensor:
    """Cross-entropy plus one minus Dice, which is pooled over the batch as the headline score is over frames."""
    targets, weights = costed(targets, weights, miss_costs)
    counted = weights.sum(PIXELS)
    entropy = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none").sum(PIXELS)
    found = logits.sigmoid() * weights
    smoothing = DICE_SMOOTHING * counted + 1
    dice = (2 * (found * targets).sum(PIXELS) + smoothing) / ((found + targets * weights).sum(PIXELS) + smoothing)
    return (entropy / counted.clamp(min=1) + 1 - dice).mean()


def class_balanced(logits: Tensor, targets: Tensor, weights: Tensor, miss_costs: Tensor | float = 1) -> Tensor:
    """Cross-entropy in which foreground and background count equally, however few pixels one has."""

    def mean(log_probability: Tensor, share: Tensor) -> Tensor:
        return (log_probability * share).sum(PIXELS) / share.sum(PIXELS).clamp(min=1)

    foreground = mean(F.logsigmoid(logits), targets * weights)
    background = mean(F.logsigmoid(-logits), (1 - targets) * weights)
    return -((miss_costs * foreground + background) / (miss_costs + 1)).mean()


def costed(targets: Tensor, weights: Tensor, miss_costs: Tensor | float) -> tuple[Tensor, Tensor]:
    """Targets and weights under which each class's foreground counts as many times over as its cost says."""
    foreground = targets * torch.as_tensor(miss_costs, device=targets.device).reshape(-1, 1, 1)
    counted = foreground + 1 - targets
    return foreground / counted, weights * counted


LOSSES = {"bce-dice": bce_dice, "class-balanced": class_balanced}
