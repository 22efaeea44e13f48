"""Layers shared by the networks that have a pretrained encoder."""

from typing import Any

import timm
from torch import Tensor, nn
from torch.nn import functional as F

from ml.errors import BadInput


def conv_bn_relu(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def resize_like(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, like.shape[-2:], mode="bilinear")


def timm_encoder(name: str, pretrained: bool, **options: Any) -> nn.Module:
    if not timm.is_model(name):
        raise BadInput(f"timm has no encoder called {name}")
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # the hub's client, and timm, raise many kinds
        cause = "could not be built or downloaded from huggingface.co" if pretrained else "could not be built"
        raise BadInput(f"the encoder {name} {cause}: {error}") from None
