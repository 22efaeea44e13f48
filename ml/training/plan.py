"""Settles, before any weight is touched, what a run trains on and what its model's card will say."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.datasets.sample import Sample
from ml.datasets.splits import split_by_case
from ml.errors import BadInput
from ml.segment.bundle import Bundle
from ml.segment.card import Card, Lineage
from ml.training.frames import shares
from ml.training.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    card: Card
    train: list[Sample]
    shares: np.ndarray  # of all draws, for each of `train`
    val: list[Sample]
    steps: int

    @property
    def fingerprint(self) -> str:
        """Tells this run's checkpoint from another's."""
        names = [sample.name for sample in self.train + self.val]
        return hashlib.sha256(repr((self.card.model_dump_json(), names)).encode()).hexdigest()


def plan_run(recipe: Recipe, samples: Sequence[Sample], start: Bundle | None, earlier: Sequence[Sample]) -> Plan:
    recipe.check_start(start.card if start else None)
    training = recipe.training
    split = split_by_case(samples, seed=recipe.seed)
    train, val = ([sample for sample in split if sample.split == name] for name in ("train", "val"))
    steps = training.steps or math.ceil((training.epochs or 1) * len(train) / training.batch)
    weights = shares(train, training)

    held_out = {sample.case for sample in split if sample.split != "train"}
    old = [sample for sample in earlier if sample.split in ("train", None) and sample.case not in held_out]
    if old and training.earlier_share:
        weights = np.r_[weights * (1 - training.earlier_share), shares(old, training) * training.earlier_share]
        train += old

    card = _card(recipe, start, {sample.case for sample in train})
    _check_labelled(card, train, fresh=start is None)
    return Plan(card, train, weights, val, steps)


def _check_labelled(card: Card, train: Sequence[Sample], fresh: bool) -> None:
    """A new model needs labels for every class, or it would report one that it never learned."""
    missing = set(card.classes)
    for sample in train:
        missing -= sample.read_labels().keys()
        if not missing or (not fresh and missing != set(card.classes)):
            return
    raise BadInput(
        f"no training frame labels {' or '.join(sorted(missing))}: add labels, or change the recipe's classes"
    )


def _card(recipe: Recipe, start: Bundle | None, cases: set[str]) -> Card:
    """A fine-tuned model keeps its parent's credit and licence, since it still holds what the parent learned."""
    base = start.card if start else Card(name=recipe.name, classes=recipe.classes, network=recipe.network)
    own = recipe.card
    return Card(
        name=recipe.name,
        classes=base.classes,
        network=base.network,
        input=base.input if start and "input" not in recipe.model_fields_set else recipe.input,
        parent=Lineage(name=base.name, sha256=start.sha256) if start else None,
        recipe=recipe.model_dump(mode="json", exclude_unset=True, exclude={"card"}),
        data=tuple(dict.fromkeys(base.data + own.data)),
        trained_cases=tuple(sorted(cases.union(base.trained_cases))),
        licence="; ".join(dict.fromkeys(filter(None, [base.licence, own.licence]))),
        limits=tuple(dict.fromkeys(base.limits + own.limits)),
    )
