"""The CycleGAN's training step and image pool."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from ml.sim2real.gan.networks import Critic, Features, generator_pair
from ml.sim2real.gan.recipe import GanRecipe
from ml.training.checkpoint import Parts
from ml.training.device import Device

WARM_UP_STEPS = 3  # eager steps, in which cuDNN chooses its kernels and the optimisers create their state
DIRECTIONS = (("to_real", "to_render"), ("to_render", "to_real"))
LOSSES = ("adversarial", "cycle", "identity", "hold", "real_discriminator", "render_discriminator")
MIN_CONTRAST = 0.6  # of an instrument against the tissue; losing more is penalised


def choose_pool_slots(rng: Generator, numbers: range, size: int) -> Tensor:
    """Return the pool slot to read and the slot to write for each image number.

    Slot `size` is the image itself. Once the pool is full, half of the images are swapped for earlier ones.
    """
    drawn = [min(int(rng.integers(2 * size)), size) for _ in numbers]
    return torch.tensor([(size, n) if n < size else (slot, slot) for n, slot in zip(numbers, drawn, strict=True)])


class Pool(nn.Module):
    """Keeps earlier translations, so that a discriminator does not overfit to the latest ones."""

    pictures: Tensor

    def __init__(self, size: int, crop: int) -> None:
        super().__init__()
        self.register_buffer("pictures", torch.zeros(size + 1, 4, crop, crop))

    def forward(self, batch: Tensor, slots: Tensor) -> Tensor:
        outputs = []
        for image, slot in zip(batch.split(1), slots, strict=True):
            self.pictures[-1:] = image
            outputs.append(self.pictures.index_select(0, slot[:1]))
            self.pictures.index_copy_(0, slot[1:], image)
        return torch.cat(outputs)


def hold_loss(before: Tensor, after: Tensor, mask: Tensor) -> Tensor:
    """Return a loss for any change outside the mask, and for an instrument that fades into the tissue."""
    outside = 1 - F.max_pool2d(mask, 3, 1, 1)
    changed = (outside * (after - before).abs()).mean()
    tissue = (outside * before).sum((2, 3), keepdim=True) / (outside.sum((2, 3), keepdim=True) + 1)
    was, now = (F.avg_pool2d(mask * (image - tissue), 4).abs().mean(1) for image in (before, after))
    return changed + F.relu(MIN_CONTRAST * was - now).mean()


class GanLearner:
    def __init__(self, recipe: GanRecipe, device: Device) -> None:
        self.recipe, self.device = recipe, device
        features = Features() if recipe.generator.from_identity else None
        self.generators = generator_pair(recipe.generator)
        self.critics = nn.ModuleDict({name: Critic(recipe, features) for name in self.generators})
        self.pools = nn.ModuleDict({name: Pool(recipe.pool, recipe.crop) for name in self.generators})
        for module in filter(None, (features, self.generators, self.critics, self.pools)):
            module.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.kept = copy.deepcopy(self.generators).requires_grad_(False)  # moving average of the generators
        self.scaler = device.scaler()
        replayed = device.kind == "cuda" and not self.scaler.is_enabled()
        self.generating, self.judging = (
            torch.optim.Adam(
                networks.parameters(),
                lr=torch.zeros((), device=device.kind),  # a Python float would be frozen into the CUDA graph
                betas=(recipe.beta, 0.999),
                fused=True,
                capturable=replayed,
            )
            for networks in (self.generators, self.critics)
        )
        self._run: Callable[..., Tensor] = CudaGraphStep(self._step) if replayed else self._step

    @property
    def parts(self) -> Parts:
        """Return the modules and optimisers that a checkpoint saves, by name."""
        names = ("generators", "critics", "pools", "kept", "generating", "judging")
        return {name: getattr(self, name) for name in names}

    def train_step(self, renders: Tensor, reals: Tensor, step: int) -> Tensor:
        """Run one training step on a batch of each domain (RGB and mask), and return the `LOSSES` on the device."""
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, step, 1])
        share = min(1.0, (1 - step / recipe.steps) / recipe.decay_share) if recipe.decay_share else 1.0
        self.generating.param_groups[0]["lr"].fill_(share * recipe.generator_rate)
        self.judging.param_groups[0]["lr"].fill_(share * recipe.discriminator_rate)
        slots = choose_pool_slots(rng, range(step * len(renders), (step + 1) * len(renders)), recipe.pool)
        return self._run(*(tensor.to(self.device.kind, non_blocking=True) for tensor in (renders, reals, slots)))

    def _step(self, renders: Tensor, reals: Tensor, slots: Tensor) -> Tensor:
        sources = {
            name: [part.contiguous(memory_format=torch.channels_last) for part in batch.split(3, dim=1)]
            for name, batch in zip(self.generators, (renders, reals), strict=True)
        }
        generator_losses, fakes = self._update_generators(sources)
        critic_losses = self._update_critics(sources, fakes, slots)
        self.scaler.update()
        kept, latest = ([p.detach() for p in networks.parameters()] for networks in (self.kept, self.generators))
        torch._foreach_lerp_(kept, latest, 1 - self.recipe.average)
        return torch.cat([generator_losses, critic_losses]).detach()

    def _update_generators(self, sources: dict[str, list[Tensor]]) -> tuple[Tensor, dict[str, Tensor]]:
        recipe, terms, fakes = self.recipe, [], {}
        self.critics.requires_grad_(False)
        with self.device.autocast():
            for forward, backward in DIRECTIONS:
                (source, mask), (target, target_mask) = sources[forward], sources[backward]
                fake = self.generators[forward](source, mask).float()
                gan_loss = self.critics[forward](fake, mask, real=True)
                cycle = F.l1_loss(self.generators[backward](fake, mask).float(), source)
                identity = F.l1_loss(self.generators[forward](target, target_mask).float(), target)
                terms.append(torch.stack([gan_loss, cycle, identity, hold_loss(source, fake, mask)]))
                fakes[forward] = torch.cat([fake.detach(), mask], dim=1)
        adversarial, cycle, identity, hold = losses = terms[0] + terms[1]
        loss = adversarial + recipe.cycle_weight * cycle + recipe.identity_weight * identity + recipe.hold_weight * hold
        self._optimise(self.generating, loss)
        return losses, fakes

    def _update_critics(self, sources: dict[str, list[Tensor]], fakes: dict[str, Tensor], slots: Tensor) -> Tensor:
        terms = []
        self.critics.requires_grad_(True)
        with self.device.autocast():
            for forward, backward in DIRECTIONS:
                critic, earlier = self.critics[forward], self.pools[forward](fakes[forward], slots).split(3, dim=1)
                terms.append((critic(*sources[backward], real=True) + critic(*earlier, real=False)) / 2)
        losses = torch.stack(terms)
        self._optimise(self.judging, losses.sum())
        return losses

    def _optimise(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(optimiser)


class CudaGraphStep:
    """Captures `step` as a CUDA graph and replays it. `step` needs fixed shapes, and must not synchronise.

    At batch size 1, launching a step's thousands of kernels takes longer than running them.
    """

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.backends.cudnn.benchmark = True

    def __call__(self, *inputs: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                output = self.step(*inputs)
            torch.cuda.synchronize()
            return output
        if self.calls == WARM_UP_STEPS + 1:
            self.inputs = [tensor.clone() for tensor in inputs]
            # thread_local, because the data loader's thread pins memory during the capture.
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.output = self.step(*self.inputs)
        for static, tensor in zip(self.inputs, inputs, strict=True):
            static.copy_(tensor)
        self.graph.replay()
        return self.output.clone()
