"""EUGNet, the instrument paper's U-Net. The paper names its parts and gives no sizes, so the sizes are Trocar's."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment.card import NetworkSpec
from ml.segment.networks.base import Logits, Network
from ml.segment.networks.unet import crop_to_image_size, level_widths, padded

DILATIONS = (2, 4, 8)  # of the blocks that deepen the encoder


def with_bn_relu(*convolutions: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(*convolutions, nn.BatchNorm2d(convolutions[-1].out_channels), nn.ReLU(inplace=True))


def pointwise_conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 1, bias=False)


def separable_conv(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=dilation, dilation=dilation, groups=inputs, bias=False)
    return with_bn_relu(depthwise, pointwise_conv(inputs, outputs))


class Dilated(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.context = separable_conv(width, width, dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.context(features)


class Encoder(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        # Three channels are too few to separate.
        stem = with_bn_relu(nn.Conv2d(3, widths[0], 3, padding=1, bias=False))
        levels = [nn.Sequential(stem, separable_conv(widths[0], widths[0]))]
        for fine, coarse in pairwise(widths):
            levels.append(nn.Sequential(nn.MaxPool2d(2), separable_conv(fine, coarse), separable_conv(coarse, coarse)))
        levels[-1].extend(Dilated(widths[-1], dilation) for dilation in DILATIONS)
        self.levels = nn.ModuleList(levels)

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return the features of each level, finest first."""
        features = [padded(image)]
        for level in self.levels:
            features.append(level(features[-1]))
        return features[1:]


class AdaptiveUp(nn.Module):
    """A decoder level that learns to weight the skip against the upsampled features, per pixel and channel."""

    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.narrow = with_bn_relu(pointwise_conv(coarse, fine))
        self.gate = nn.Conv2d(2 * fine, fine, 1)
        self.refine = nn.Sequential(separable_conv(fine, fine), separable_conv(fine, fine))

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        enlarged = F.interpolate(self.narrow(features), scale_factor=2, mode="bilinear")
        trust = self.gate(torch.cat([skip, enlarged], dim=1)).sigmoid()
        return skip + self.refine(enlarged + trust * (skip - enlarged))  # the sum is the residual link


class EUGNet(Network):
    def __init__(self, spec: NetworkSpec, classes: int, pretrained: bool) -> None:
        super().__init__()
        widths = level_widths(spec)
        self.encoder = Encoder(widths)
        self.fusion = with_bn_relu(pointwise_conv(2 * widths[-1], widths[-1])) if spec.second_input else None
        self.decoder = nn.ModuleList([AdaptiveUp(fine, coarse) for fine, coarse in pairwise(widths)][::-1])
        self.head = nn.Conv2d(spec.width, classes, 1)

    def forward(self, image: Tensor, previous: Tensor | None = None) -> Logits:
        *skips, features = self.encoder(image)
        if self.fusion is not None:
            second = features if previous is None else self.encoder(previous)[-1]
            features = features + self.fusion(torch.cat([features, second], dim=1))
        for level in self.decoder:
            features = level(features, skips.pop())
        return Logits(crop_to_image_size(self.head(features), image))
