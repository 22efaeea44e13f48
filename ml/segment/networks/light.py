"""The default network: a pretrained timm encoder under a small feature pyramid."""

from typing import cast

from timm.models import FeatureInfo
from torch import Tensor, nn

from ml.segment.card import NetworkSpec
from ml.segment.networks.base import Logits, Network
from ml.segment.networks.parts import conv_bn_relu, resize_like, timm_encoder

FINEST_STRIDE = 4  # finer levels cost more than they add


class Light(Network):
    def __init__(self, spec: NetworkSpec, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.encoder = timm_encoder(spec.encoder, pretrained, features_only=True)
        levels = cast(FeatureInfo, self.encoder.feature_info)
        fine, *coarse = (c for c, s in zip(levels.channels(), levels.reduction(), strict=True) if s >= FINEST_STRIDE)
        width, half = spec.width, spec.width // 2
        self.context = nn.Linear(coarse[-1], width)
        self.laterals = nn.ModuleList(conv_bn_relu(channels, width, 1) for channels in reversed(coarse))
        self.merges = nn.ModuleList(conv_bn_relu(width, width, 3) for _ in coarse)
        self.narrow = nn.Conv2d(width, half, 1)
        self.detail = conv_bn_relu(fine, half, 1)
        # ImageNet training teaches an encoder to discount colour, which is most of what marks blood.
        self.colour = conv_bn_relu(3, half, 1)
        self.head = nn.Sequential(conv_bn_relu(half, half, 3), nn.Conv2d(half, classes, 1))
        self.inside = nn.Linear(coarse[-1], 1) if spec.inside_head else None

    def forward(self, image: Tensor, previous: Tensor | None = None) -> Logits:
        *coarse, fine = self.encoder(image)[::-1][: len(self.laterals) + 1]
        pooled = coarse[0].mean((2, 3))
        merged = self.context(pooled)[:, :, None, None]
        for level, (features, lateral, merge) in enumerate(zip(coarse, self.laterals, self.merges, strict=True)):
            merged = merge(lateral(features) + (resize_like(merged, features) if level else merged))
        merged = resize_like(self.narrow(merged), fine) + self.detail(fine) + self.colour(resize_like(image, fine))
        inside = self.inside(pooled)[:, 0] if self.inside else None
        return Logits(resize_like(self.head(merged), image), inside, (coarse[1], coarse[0]))
