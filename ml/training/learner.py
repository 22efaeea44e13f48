"""Holds the network, its optimiser and its moving average, and runs one training step."""

import copy
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from ml.datasets.sample import IGNORE
from ml.errors import BadInput
from ml.segment.card import Card
from ml.segment.export import normalise
from ml.segment.networks.base import Network
from ml.training.checkpoint import Parts
from ml.training.device import Device
from ml.training.losses import LOSSES
from ml.training.mixing import Batch, cutmix, mixup
from ml.training.recipe import Recipe
from ml.training.teacher import Teacher

INSIDE_WEIGHT, OUTSIDE_WEIGHT = 0.1, 0.6  # views from outside are few among the examples


class Learner:
    def __init__(
        self, network: Network, card: Card, recipe: Recipe, device: Device, teacher: Network | None = None
    ) -> None:
        self.card, self.recipe, self.device = card, recipe, device
        training = recipe.training
        self.network = network.to(device.kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.before = copy.deepcopy(network).eval() if recipe.fine_tune else None
        distilled = [name in (training.teacher_classes or card.classes) for name in card.classes]
        self.teacher = Teacher(teacher, network, distilled, device) if teacher else None
        self.miss_costs = torch.tensor([training.miss_costs.get(name, 1) for name in card.classes], device=device.kind)
        self.average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(training.average), use_buffers=True)
        self.kept = copy.deepcopy(network)
        self.scaler = device.scaler()
        device.avoid_slow_kernels(network)
        self._freeze_layers()
        groups: dict[tuple[float, float], list[Tensor]] = {}
        bridges = self.teacher.bridges.named_parameters() if self.teacher else ()
        for name, parameter in chain(network.named_parameters(), bridges):
            if parameter.requires_grad:
                share = training.encoder_rate_share if name.startswith("encoder.") else 1
                groups.setdefault((share, training.weight_decay * (parameter.ndim > 1)), []).append(parameter)
        self.optimiser = torch.optim.AdamW(
            [{"params": group, "share": share, "weight_decay": decay} for (share, decay), group in groups.items()],
            betas=(training.momentum, 0.999),
            fused=True,
        )

    @property
    def parts(self) -> Parts:
        """Return the modules and the optimiser that a checkpoint saves, by name."""
        parts: Parts = {name: getattr(self, name) for name in ("network", "average", "kept", "optimiser")}
        return {**parts, "bridges": self.teacher.bridges} if self.teacher else parts

    @property
    def candidate(self) -> nn.Module:
        """Return the averaged network, which is the one that is validated."""
        return self.average.module.eval()

    def keep(self) -> None:
        """Save the candidate's weights as the best so far."""
        self.kept.load_state_dict(self.candidate.state_dict())

    def check_finite(self, step: int) -> None:
        if not all(tensor.isfinite().all() for tensor in self.candidate.state_dict().values()):
            raise _divergence_error(step)

    def learn(self, examples: list[Tensor], step: int, rate: float) -> float:
        """Run one optimisation step on a batch of `Example`s, and return its loss."""
        rng = np.random.default_rng([self.recipe.seed, step, 1])
        torch.manual_seed(rng.integers(2**63))  # dropout repeats after a resume
        images, labels, shown, inside = (tensor.to(self.device.kind, non_blocking=True) for tensor in examples)
        image, *previous = (normalise(frames, self.card.input) * shown[:, None] for frames in images.unbind(1))
        batch = Batch(image, previous[0] if previous else None, (labels == 1).float(), (labels != IGNORE).float())
        self._fill_unlabelled(batch)
        is_mixed = False
        for probability, mix in ((self.recipe.augment.mixup, mixup), (self.recipe.augment.cutmix, cutmix)):
            if rng.random() < probability:
                batch, is_mixed = mix(batch, rng), True

        with self.device.autocast():
            logits = self.network(batch.image, batch.previous)
        training, feature_loss = self.recipe.training, None
        if self.teacher:
            batch, feature_loss = self.teacher.distil(batch, logits, training.teacher_share)
        loss = LOSSES[training.loss](logits.masks.float(), batch.targets, batch.weights, self.miss_costs)
        if feature_loss is not None:
            loss = loss + training.likeness_weight * feature_loss
        if logits.inside is not None and self.recipe.augment.outside and not is_mixed:
            weights = INSIDE_WEIGHT * (inside == 1) + OUTSIDE_WEIGHT * (inside == 0)
            loss = loss + F.binary_cross_entropy_with_logits(logits.inside.float(), (inside == 1).float(), weights)
        if not loss.isfinite():
            raise _divergence_error(step + 1)

        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["share"]
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), training.clip_norm, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.average.update_parameters(self.network)
        return loss.item()

    def _fill_unlabelled(self, batch: Batch) -> None:
        """Fill unlabelled classes with the starting model's predictions, so that it does not forget them."""
        unknown = batch.weights.amax((2, 3)) == 0
        if self.before is None or not (frames := unknown.any(1)).any():
            return
        with torch.no_grad(), self.device.autocast():
            before = self.before(batch.image[frames], None if batch.previous is None else batch.previous[frames])
        batch.targets[unknown] = before.masks.float().sigmoid()[unknown[frames]]
        batch.weights[unknown] = 1

    def _freeze_layers(self) -> None:
        training = self.recipe.training
        modules = dict(self.network.train().named_modules())
        for name in training.freeze:
            if name not in modules:
                raise BadInput(f"the recipe freezes {name}, which this network does not have")
            modules[name].requires_grad_(False).eval()
        if not any(parameter.requires_grad for parameter in self.network.parameters()):
            raise BadInput("the recipe freezes the whole network")
        for module in modules.values():
            if training.freeze_statistics and isinstance(module, nn.BatchNorm2d):
                module.eval()


def _divergence_error(step: int) -> BadInput:
    return BadInput(f"the loss stopped being a number at step {step}: try a tenth of the recipe's rate")
