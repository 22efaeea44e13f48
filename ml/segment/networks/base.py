"""The interface of every network."""

from typing import NamedTuple

from torch import Tensor, nn


class Logits(NamedTuple):
    masks: Tensor  # batch, classes, height, width: one independent logit a class
    inside: Tensor | None = None  # batch: whether the scope is in a body
    features: tuple[Tensor, ...] = ()  # a pretrained encoder's deepest maps, for a teacher and its student to compare


class Network(nn.Module):
    def forward(self, image: Tensor, previous: Tensor | None = None) -> Logits:
        """Segment normalised RGB of any size. Only a network with a second input uses `previous`."""
        raise NotImplementedError
