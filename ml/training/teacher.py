"""Distillation: a larger model sees each augmented example too, and the network in training learns from its answers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment.card import SIZE_STEP
from ml.segment.networks.base import Logits, Network
from ml.segment.networks.parts import resized
from ml.training.device import Device
from ml.training.mixing import Batch


class Teacher:
    def __init__(self, network: Network, student: Network, heeded: Sequence[bool], device: Device) -> None:
        """`heeded` says of each class whether the teacher's answer counts."""
        self.network, self.device = network.to(device.kind).eval(), device
        self.heeded = torch.tensor(heeded, device=device.kind)[:, None, None]
        blank = torch.zeros(1, 3, 2 * SIZE_STEP, 2 * SIZE_STEP, device=device.kind)
        with torch.no_grad():
            theirs, ours = self.network(blank).features, student.eval()(blank).features
        # They carry each of the student's maps into the teacher's channels, and are dropped once it has learned.
        self.bridges = nn.ModuleList(nn.Conv2d(each.shape[1], theirs[-1].shape[1], 1) for each in ours if theirs)
        self.bridges.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def advise(self, batch: Batch, student: Logits, share: float) -> tuple[Batch, Tensor | None]:
        """Blends the teacher's answers into the labels and their gaps, and gives a loss on the features."""
        with torch.no_grad(), self.device.autocast():
            answer = self.network(batch.image, batch.previous)
        targets = torch.lerp(answer.masks.float().sigmoid(), batch.targets, batch.weights * (1 - share))
        advised = batch._replace(
            targets=targets.where(self.heeded, batch.targets), weights=batch.weights.masked_fill(self.heeded, 1)
        )
        return advised, self._unlikeness(student.features, answer.features[-1]) if self.bridges else None

    def _unlikeness(self, ours: tuple[Tensor, ...], theirs: Tensor) -> Tensor:
        """One minus the cosine between the two encoders' features, place by place."""
        with self.device.autocast():
            carried = sum(resized(bridge(each), ours[0]) for bridge, each in zip(self.bridges, ours, strict=True))
        wanted = resized(theirs.float(), ours[0])
        wanted = wanted - wanted.mean((0, 2, 3), keepdim=True)  # what all places share is no lesson
        return 1 - F.cosine_similarity(torch.as_tensor(carried).float(), wanted).mean()
