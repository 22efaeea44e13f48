"""The U-Net of the blood paper. At width 64 it is the published network."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment.card import NetworkSpec
from ml.segment.networks.base import Logits, Network

LEVELS = 5
DEEP_LEVELS = 2  # those with dropout: the paper gives no number, and the first U-Net has two
DROPOUT = 0.3


def level_widths(spec: NetworkSpec) -> list[int]:
    return [spec.width * 2**level for level in range(LEVELS)]


def padded(image: Tensor) -> Tensor:
    """Pad the bottom and right edges so that every level halves evenly."""
    stride = 2 ** (LEVELS - 1)
    return F.pad(image, (0, -image.shape[3] % stride, 0, -image.shape[2] % stride))


def crop_to_image_size(masks: Tensor, image: Tensor) -> Tensor:
    return masks[:, :, : image.shape[2], : image.shape[3]]


def double_convolution(inputs: int, outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        layers += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]
    return nn.Sequential(*layers)


class Up(nn.Module):
    def __init__(self, fine: int, coarse: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(coarse, fine, 2, stride=2)
        self.merge = double_convolution(2 * fine, fine)

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        return self.merge(torch.cat([skip, self.enlarge(features)], dim=1))


class UNet(Network):
    def __init__(self, spec: NetworkSpec, classes: int, pretrained: bool) -> None:
        super().__init__()
        widths = level_widths(spec)
        levels = [double_convolution(inputs, outputs) for inputs, outputs in pairwise([3, *widths])]
        for level in levels[-DEEP_LEVELS:]:
            level.append(nn.Dropout(DROPOUT))
        self.encoder = nn.ModuleList(levels)
        self.decoder = nn.ModuleList([Up(fine, coarse) for fine, coarse in pairwise(widths)][::-1])
        self.head = nn.Conv2d(spec.width, classes, 1)

    def forward(self, image: Tensor, previous: Tensor | None = None) -> Logits:
        skips: list[Tensor] = []
        for level in self.encoder:
            skips.append(level(F.max_pool2d(skips[-1], 2) if skips else padded(image)))
        features = skips.pop()
        for level in self.decoder:
            features = level(features, skips.pop())
        return Logits(crop_to_image_size(self.head(features), image))
