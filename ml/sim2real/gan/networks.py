"""The CycleGAN's generator and discriminators. Images are RGB from -1 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment import networks
from ml.segment.bundle import open_bundle
from ml.segment.export import standardise
from ml.sim2real.gan.recipe import GanRecipe, GeneratorSpec

STAGES = 4  # of the encoder, down to stride 16
HEAD_WIDTH = 32
TISSUE_WEIGHT = 0.05  # of a patch with no instrument in it

DETAIL_GAIN = 20


class Features(nn.Module):
    """The first stages of the default model's encoder, frozen.

    A PatchGAN needs hours on a CPU to learn what steel looks like. Small heads on these features need minutes.
    """

    def __init__(self) -> None:
        super().__init__()
        bundle = open_bundle()
        stem, norm, activation, blocks = networks.load_network(bundle).get_submodule("encoder").children()
        first, second, *later = list(blocks.children())[:STAGES]
        self.stages = nn.ModuleList([nn.Sequential(stem, norm, activation, first, second), *later])
        black, white = (standardise(torch.full((1, 3, 1, 1), level), bundle.card.input) for level in (0, 1))
        self.gain, self.middle = nn.Buffer((white - black) / 2), nn.Buffer((white + black) / 2)
        self.eval().requires_grad_(False)
        self.channels = [found.shape[1] for found in self(torch.zeros(1, 3, 64, 64))]

    def forward(self, image: Tensor) -> list[Tensor]:
        found = [image * self.gain + self.middle]
        for stage in self.stages:
            found.append(stage(found[-1]))
        return [each * torch.rsqrt(each.float().square().mean(1, keepdim=True) + 1e-3) for each in found[1:]]


class Critic(nn.Module):
    """A PatchGAN, plus a head on each stage of `features`. The PatchGAN and the heads have equal weight."""

    def __init__(self, recipe: GanRecipe, features: Features | None) -> None:
        super().__init__()
        self.patches = PatchGan(recipe.discriminator_width, recipe.discriminator_levels, recipe.generator.instance_norm)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, HEAD_WIDTH, 3, 1, 1), nn.LeakyReLU(0.2), nn.Conv2d(HEAD_WIDTH, 1, 3, 1, 1))
            for width in (features.channels if features else ())
        )
        # not a submodule, so that it is neither trained nor saved
        self.extract_features = features.forward if features else None

    def forward(self, image: Tensor, mask: Tensor, real: bool) -> Tensor:
        """Return the least-squares GAN loss of the image against the label `real`."""
        loss = _gan_loss(self.patches(image), mask, real)
        if self.extract_features is None:
            return loss
        pairs = zip(self.heads, self.extract_features(image), strict=True)
        return (loss + torch.stack([_gan_loss(head(found), mask, real) for head, found in pairs]).mean()) / 2


def _gan_loss(scores: Tensor, mask: Tensor, real: bool) -> Tensor:
    """Return the least-squares loss, weighting each patch by how much instrument it shows."""
    weights = F.adaptive_avg_pool2d(mask, (scores.shape[2], scores.shape[3])) + TISSUE_WEIGHT
    return (weights * (scores.float() - float(real)).square()).sum() / weights.sum()


class InstanceNorm(nn.Module):
    """Instance norm, computed as a batch norm per image, because torch's own loses the channels-last layout."""

    def forward(self, features: Tensor) -> Tensor:
        if len(features) == 1:
            return F.batch_norm(features, None, None, training=True)
        return torch.cat([self.forward(image) for image in features.split(1)])


def _norm(enabled: bool) -> nn.Module:
    return InstanceNorm() if enabled else nn.Identity()


class Block(nn.Module):
    def __init__(self, channels: int, norm: bool) -> None:
        super().__init__()
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        self.layers = nn.Sequential(first, _norm(norm), nn.ReLU(), second, _norm(norm))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class Generator(nn.Module):
    """A ResNet generator. It takes the instrument mask too, so it need not learn to find the instruments."""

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
                    # without a norm, torch's default initialisation shrinks the signal
                    nn.init.xavier_normal_(layer.weight, gain=1.2)
            for parameter in self.head.parameters():
                nn.init.zeros_(parameter)

    def forward(self, image: Tensor, mask: Tensor) -> Tensor:
        height, width = image.shape[2:]
        features = self.stem(torch.cat([image, 2 * mask - 1], dim=1))
        deep = self.body(features)[..., :height, :width]
        return image + self.head(deep + features).tanh() if self.from_identity else self.head(deep).tanh()


class PatchGan(nn.Module):
    """A patch discriminator. Without a norm it learns faint texture slowly, so it also gets a high-pass image."""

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

    def forward(self, image: Tensor) -> Tensor:
        """Return a score of how real each patch looks."""
        if self.detail:
            detail = image - F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)
            image = torch.cat([image, (DETAIL_GAIN * detail).tanh()], dim=1)
        return self.layers(image)


def generator_pair(spec: GeneratorSpec) -> nn.ModuleDict:
    return nn.ModuleDict({"to_real": Generator(spec), "to_render": Generator(spec)})
