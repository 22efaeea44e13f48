"""Knowledge distillation: the network also learns from a teacher's predictions on each augmented example."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment.card import SIZE_STEP
from ml.segment.networks.base import Logits, Network
from ml.segment.networks.parts import resize_like
from ml.training.device import Device
from ml.training.mixing import Batch


class Teacher:
    def __init__(self, network: Network, student: Network, distilled: Sequence[bool], device: Device) -> None:
        """Prepare the teacher. `distilled` says for each class whether its predictions are used."""
        self.network, self.device = network.to(device.kind).eval(), device
        self.distilled = torch.tensor(distilled, device=device.kind)[:, None, None]
        blank = torch.zeros(1, 3, 2 * SIZE_STEP, 2 * SIZE_STEP, device=device.kind)
        with torch.no_grad():
            theirs, ours = self.network(blank).features, student.eval()(blank).features
        # These project the student's feature maps to the teacher's channels, and are discarded after training.
        self.bridges = nn.ModuleList(nn.Conv2d(each.shape[1], theirs[-1].shape[1], 1) for each in ours if theirs)
        self.bridges.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def distil(self, batch: Batch, student: Logits, share: float) -> tuple[Batch, Tensor | None]:
        """Return the batch with the teacher's predictions blended into its targets, and the feature loss."""
        with torch.no_grad(), self.device.autocast():
            answer = self.network(batch.image, batch.previous)
        targets = torch.lerp(answer.masks.float().sigmoid(), batch.targets, batch.weights * (1 - share))
        advised = batch._replace(
            targets=targets.where(self.distilled, batch.targets), weights=batch.weights.masked_fill(self.distilled, 1)
        )
        return advised, self._feature_loss(student.features, answer.features[-1]) if self.bridges else None

    def _feature_loss(self, ours: tuple[Tensor, ...], theirs: Tensor) -> Tensor:
        """Return the mean cosine distance between the two encoders' features."""
        with self.device.autocast():
            carried = sum(resize_like(bridge(each), ours[0]) for bridge, each in zip(self.bridges, ours, strict=True))
        wanted = resize_like(theirs.float(), ours[0])
        wanted = wanted - wanted.mean((0, 2, 3), keepdim=True)  # the mean carries no spatial information
        return 1 - F.cosine_similarity(torch.as_tensor(carried).float(), wanted).mean()
