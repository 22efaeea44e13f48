"""The four networks, and the one step that changes them."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.sim2real.gan.critic import Critic, Features
from ml.sim2real.gan.networks import generator_pair
from ml.sim2real.gan.pool import Pool, pool_places
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.gan.replay import Replay
from ml.training.checkpoint import Parts
from ml.training.device import Device

DIRECTIONS = (("to_real", "to_render"), ("to_render", "to_real"))
LOSSES = ("adversarial", "cycle", "identity", "hold", "real_discriminator", "render_discriminator")
KEPT_CONTRAST = 0.6  # of an instrument against the tissue; losing more is penalised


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
        features = Features() if recipe.generator.from_identity else None
        self.generators = generator_pair(recipe.generator)
        self.critics = nn.ModuleDict({name: Critic(recipe, features) for name in self.generators})
        self.pools = nn.ModuleDict({name: Pool(recipe.pool, recipe.crop) for name in self.generators})
        for module in filter(None, (features, self.generators, self.critics, self.pools)):
            module.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.kept = copy.deepcopy(self.generators).requires_grad_(False)  # their moving average
        self.scaler = device.scaler()
        replayed = device.kind == "cuda" and not self.scaler.is_enabled()
        self.generating, self.judging = (
            torch.optim.Adam(
                networks.parameters(),
                lr=torch.zeros((), device=device.kind),  # a number would be frozen into the graph
                betas=(recipe.beta, 0.999),
                fused=True,
                capturable=replayed,
            )
            for networks in (self.generators, self.critics)
        )
        self._run: Callable[..., Tensor] = Replay(self._step) if replayed else self._step

    @property
    def parts(self) -> Parts:
        names = ("generators", "critics", "pools", "kept", "generating", "judging")
        return {name: getattr(self, name) for name in names}

    def learn(self, renders: Tensor, reals: Tensor, step: int) -> Tensor:
        """Takes a batch of each domain, as picture and mask in four channels. Returns the `LOSSES`, on the device."""
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, step, 1])
        share = min(1.0, (1 - step / recipe.steps) / recipe.decay_share) if recipe.decay_share else 1.0
        self.generating.param_groups[0]["lr"].fill_(share * recipe.generator_rate)
        self.judging.param_groups[0]["lr"].fill_(share * recipe.discriminator_rate)
        places = pool_places(rng, range(step * len(renders), (step + 1) * len(renders)), recipe.pool)
        return self._run(*(tensor.to(self.device.kind, non_blocking=True) for tensor in (renders, reals, places)))

    def _step(self, renders: Tensor, reals: Tensor, places: Tensor) -> Tensor:
        sources = {
            name: [part.contiguous(memory_format=torch.channels_last) for part in batch.split(3, dim=1)]
            for name, batch in zip(self.generators, (renders, reals), strict=True)
        }
        generated, fakes = self._teach_generators(sources)
        judged = self._teach_critics(sources, fakes, places)
        self.scaler.update()
        kept, latest = ([p.detach() for p in networks.parameters()] for networks in (self.kept, self.generators))
        torch._foreach_lerp_(kept, latest, 1 - self.recipe.average)
        return torch.cat([generated, judged]).detach()

    def _teach_generators(self, sources: dict[str, list[Tensor]]) -> tuple[Tensor, dict[str, Tensor]]:
        recipe, terms, fakes = self.recipe, [], {}
        self.critics.requires_grad_(False)
        with self.device.autocast():
            for there, back in DIRECTIONS:
                (source, mask), (target, target_mask) = sources[there], sources[back]
                fake = self.generators[there](source, mask).float()
                fooled = self.critics[there](fake, mask, real=True)
                cycle = F.l1_loss(self.generators[back](fake, mask).float(), source)
                identity = F.l1_loss(self.generators[there](target, target_mask).float(), target)
                terms.append(torch.stack([fooled, cycle, identity, hold_loss(source, fake, mask)]))
                fakes[there] = torch.cat([fake.detach(), mask], dim=1)
        adversarial, cycle, identity, hold = losses = terms[0] + terms[1]
        loss = adversarial + recipe.cycle_weight * cycle + recipe.identity_weight * identity + recipe.hold_weight * hold
        self._descend(self.generating, loss)
        return losses, fakes

    def _teach_critics(self, sources: dict[str, list[Tensor]], fakes: dict[str, Tensor], places: Tensor) -> Tensor:
        terms = []
        self.critics.requires_grad_(True)
        with self.device.autocast():
            for there, back in DIRECTIONS:
                critic, earlier = self.critics[there], self.pools[there](fakes[there], places).split(3, dim=1)
                terms.append((critic(*sources[back], real=True) + critic(*earlier, real=False)) / 2)
        losses = torch.stack(terms)
        self._descend(self.judging, losses.sum())
        return losses

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(optimiser)
