"""The four networks, and the one step that changes them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ml.errors import BadInput
from ml.sim2real.gan.networks import PatchGan, generator_pair
from ml.sim2real.gan.recipe import GanRecipe
from ml.training.checkpoint import Parts
from ml.training.device import Device

DIRECTIONS = (("to_real", "to_render"), ("to_render", "to_real"))
KEPT_CONTRAST = 0.6  # of an instrument against the tissue; losing more is penalised


class Pool(nn.Module):
    """Earlier translations, which keep a discriminator from chasing only the latest."""

    pictures: Tensor
    count: Tensor

    def __init__(self, size: int, crop: int) -> None:
        super().__init__()
        self.register_buffer("pictures", torch.zeros(size, 4, crop, crop))
        self.register_buffer("count", torch.tensor(0))

    def swap(self, batch: Tensor, rng: np.random.Generator) -> Tensor:
        """Once it is full, half of the pictures are exchanged for earlier ones."""
        batch = batch.detach().clone()
        for picture in batch:
            if self.count < len(self.pictures):
                self.pictures[int(self.count)] = picture
                self.count += 1
            elif rng.random() < 0.5:
                place = int(rng.integers(len(self.pictures)))
                earlier = self.pictures[place].clone()
                self.pictures[place] = picture
                picture.copy_(earlier)
        return batch


def hold_loss(before: Tensor, after: Tensor, mask: Tensor) -> Tensor:
    """Outside the mask nothing may change, and inside it the instrument must not fade into the tissue."""
    outside = 1 - F.max_pool2d(mask, 3, 1, 1)
    changed = (outside * (after - before).abs()).mean()
    tissue = (outside * before).sum((2, 3), keepdim=True) / (outside.sum((2, 3), keepdim=True) + 1)
    was, now = (F.avg_pool2d(mask * (picture - tissue), 4).abs().mean(1) for picture in (before, after))
    return changed + F.relu(KEPT_CONTRAST * was - now).mean()


class GanLearner:
    def __init__(self, recipe: GanRecipe, device: Device) -> None:
        self.recipe, self.device = recipe, device
        shape = recipe.discriminator_width, recipe.discriminator_levels, recipe.generator.instance_norm
        self.generators = generator_pair(recipe.generator)
        self.critics = nn.ModuleDict({name: PatchGan(*shape) for name in self.generators})
        self.pools = nn.ModuleDict({name: Pool(recipe.pool, recipe.crop) for name in self.generators})
        for module in (self.generators, self.critics, self.pools):
            module.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = AveragedModel(self.generators, multi_avg_fn=get_ema_multi_avg_fn(recipe.average))
        self.generating, self.judging = (
            torch.optim.Adam(networks.parameters(), betas=(recipe.beta, 0.999), fused=True)
            for networks in (self.generators, self.critics)
        )
        self.scaler = device.scaler()

    @property
    def parts(self) -> Parts:
        names = ("generators", "critics", "pools", "average", "generating", "judging")
        return {name: getattr(self, name) for name in names}

    @property
    def kept(self) -> nn.ModuleDict:
        assert isinstance(self.average.module, nn.ModuleDict)
        return self.average.module

    def learn(self, renders: Tensor, reals: Tensor, step: int) -> dict[str, float]:
        """Takes a batch of each domain, as picture and mask in four channels, and returns the losses."""
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, step, 1])
        share = min(1.0, (1 - step / recipe.steps) / recipe.decay_share) if recipe.decay_share else 1.0
        batches = [batch.to(self.device.kind, memory_format=torch.channels_last) for batch in (renders, reals)]
        sources = {name: batch.split(3, dim=1) for name, batch in zip(self.generators, batches, strict=True)}
        terms: list[list[Tensor]] = []
        judged: list[Tensor] = []
        fakes = {}

        self.critics.requires_grad_(False)
        with self.device.autocast():
            for there, back in DIRECTIONS:
                (source, mask), (target, target_mask) = sources[there], sources[back]
                both = self.generators[there](torch.cat([source, target]), torch.cat([mask, target_mask]))
                fake, same = both.float().chunk(2)
                cycle = F.l1_loss(self.generators[back](fake, mask).float(), source)
                fooled = self.critics[there](fake, mask, real=True)
                terms.append([fooled, cycle, F.l1_loss(same, target), hold_loss(source, fake, mask)])
                fakes[there] = torch.cat([fake, mask], dim=1)
        adversarial, cycle, identity, hold = (one + other for one, other in zip(*terms, strict=True))
        loss = adversarial + recipe.cycle_weight * cycle + recipe.identity_weight * identity + recipe.hold_weight * hold
        if not loss.isfinite():
            raise BadInput(f"the loss stopped being a number at step {step + 1}: try a tenth of the recipe's rates")
        self._descend(self.generating, loss, share * recipe.generator_rate)

        self.critics.requires_grad_(True)
        with self.device.autocast():
            for there, back in DIRECTIONS:
                pool, critic = self.pools[there], self.critics[there]
                assert isinstance(pool, Pool)
                earlier = pool.swap(fakes[there], rng).split(3, dim=1)
                judged.append((critic(*sources[back], real=True) + critic(*earlier, real=False)) / 2)
        self._descend(self.judging, judged[0] + judged[1], share * recipe.discriminator_rate)
        self.scaler.update()
        self.average.update_parameters(self.generators)
        losses = {"adversarial": adversarial, "cycle": cycle, "identity": identity, "hold": hold}
        losses |= {"real_discriminator": judged[0], "render_discriminator": judged[1]}
        return {name: value.item() for name, value in losses.items()}

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> None:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(optimiser)
