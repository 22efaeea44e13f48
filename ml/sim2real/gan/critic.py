"""The discriminator between real and translated instruments. Images are RGB from -1 to 1."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.segment import networks
from ml.segment.bundle import open_bundle
from ml.segment.export import standardise
from ml.sim2real.gan.networks import PatchGan
from ml.sim2real.gan.recipe import GanRecipe

STAGES = 4  # of the encoder, down to stride 16
HEAD_WIDTH = 32
TISSUE_WEIGHT = 0.05  # of a patch with no instrument in it


class Features(nn.Module):
    """The first stages of the default model's encoder, frozen.

    A PatchGAN needs hours on a CPU to learn what steel looks like. Small heads on these features need minutes.
    """

    def __init__(self) -> None:
        super().__init__()
        bundle = open_bundle()
        stem, norm, activation, blocks = networks.restore(bundle).get_submodule("encoder").children()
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
