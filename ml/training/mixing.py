"""MixUp and CutMix: each frame of a batch is blended with, or patched from, the frame before it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Batch(NamedTuple):
    image: Tensor  # batch, 3, height, width
    previous: Tensor | None  # the same shape, for a network with a second input
    targets: Tensor  # batch, classes, height, width: from 0 to 1
    weights: Tensor  # the same shape: 0 where a class is unknown or a pixel is ignored


def mixup(batch: Batch, rng: np.random.Generator, alpha: float = 0.4) -> Batch:
    """Blend pairs of frames with weights drawn from Beta(alpha, alpha)."""
    shares = rng.beta(alpha, alpha, size=(len(batch.image), 1, 1, 1))
    return _mix(batch, torch.from_numpy(shares))


def cutmix(batch: Batch, rng: np.random.Generator) -> Batch:
    """Replace a box of each frame, of uniformly drawn area, with the same box of another frame."""
    count, _, height, width = batch.image.shape
    boxes = torch.zeros(count, 1, height, width)
    for box in boxes:
        half = np.sqrt(rng.uniform()) * np.array([height, width]) / 2
        centre = rng.uniform(0, [height, width])
        (top, left), (bottom, right) = np.round([centre - half, centre + half]).clip(0).astype(int)
        box[:, top:bottom, left:right] = 1
    return _mix(batch, boxes)


def _mix(batch: Batch, share: Tensor) -> Batch:
    """Blend `share` of the previous frame in the batch into each pixel.

    Targets are blended by weight, so an unknown label adds no target.
    """
    share = share.to(batch.image)

    def blend(values: Tensor) -> Tensor:
        return values * (1 - share) + values.roll(1, dims=0) * share

    weights = blend(batch.weights)
    targets = blend(batch.targets * batch.weights) / weights.clamp(min=torch.finfo(weights.dtype).tiny)
    return Batch(blend(batch.image), None if batch.previous is None else blend(batch.previous), targets, weights)
