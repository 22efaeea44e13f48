"""The ResNet generator and the PatchGAN. Pictures are RGB from -1 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.sim2real.gan.recipe import GeneratorSpec

DETAIL_GAIN = 20


class InstanceNorm(nn.Module):
    """A batch norm of each picture alone. Torch's own instance norm would leave the channels-last layout."""

    def forward(self, features: Tensor) -> Tensor:
        if len(features) == 1:
            return F.batch_norm(features, None, None, training=True)
        return torch.cat([self.forward(picture) for picture in features.split(1)])


def _norm(wanted: bool) -> nn.Module:
    return InstanceNorm() if wanted else nn.Identity()


class Block(nn.Module):
    def __init__(self, channels: int, norm: bool) -> None:
        super().__init__()
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.layers = nn.Sequential(first, _norm(norm), nn.ReLU(), second, _norm(norm))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class Generator(nn.Module):
    """It is shown the instrument mask beside the picture, so that it need not learn to find the instruments."""

    def __init__(self, spec: GeneratorSpec) -> None:
        super().__init__()
        self.from_identity = spec.from_identity
        width, kernel = spec.width, 3 if spec.from_identity else 7

        def stage(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(convolution, _norm(spec.instance_norm), nn.ReLU())

        self.stem = stage(nn.Conv2d(4, width, kernel, padding="same", padding_mode="replicate"))
        self.body = nn.Sequential(
            *(stage(nn.Conv2d(n * width, 2 * n * width, 3, 2, 1)) for n in (1, 2)),
            *(Block(4 * width, spec.instance_norm) for _ in range(spec.blocks)),
            *(stage(nn.ConvTranspose2d(2 * n * width, n * width, 4, 2, 1)) for n in (2, 1)),
        )
        self.head = nn.Conv2d(width, 3, kernel, padding="same", padding_mode="replicate")
        if spec.from_identity:
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                    nn.init.xavier_normal_(layer.weight, gain=1.2)  # with no norm, torch's default fades the signal
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)

    def forward(self, picture: Tensor, mask: Tensor) -> Tensor:
        height, width = picture.shape[2:]
        features = self.stem(torch.cat([picture, 2 * mask - 1], dim=1))
        deep = self.body(features)[..., :height, :width]
        return picture + self.head(deep + features).tanh() if self.from_identity else self.head(deep).tanh()


class PatchGan(nn.Module):
    """With no norm to amplify faint texture it would take long to notice any, so it is also shown the fine detail."""

    def __init__(self, width: int, levels: int, norm: bool) -> None:
        super().__init__()
        self.detail = not norm
        layers: list[nn.Module] = [nn.Conv2d(6 if self.detail else 3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        for level in range(1, levels + 1):
            stride = 2 if level < levels else 1
            layers += [nn.Conv2d(width, 2 * width, 4, stride, 1), _norm(norm), nn.LeakyReLU(0.2)]
            width *= 2
        self.layers = nn.Sequential(*layers, nn.Conv2d(width, 1, 4, 1, 1))
        if not norm:
            for layer in layers:
                if isinstance(layer, nn.Conv2d):
                    nn.init.kaiming_normal_(layer.weight, a=0.2)

    def forward(self, picture: Tensor) -> Tensor:
        """How real each patch looks."""
        if self.detail:
            detail = picture - F.avg_pool2d(picture, 3, 1, 1, count_include_pad=False)
            picture = torch.cat([picture, (DETAIL_GAIN * detail).tanh()], dim=1)
        return self.layers(picture)


def generator_pair(spec: GeneratorSpec) -> nn.ModuleDict:
    return nn.ModuleDict({"to_real": Generator(spec), "to_render": Generator(spec)})
