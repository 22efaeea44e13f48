"""Decides a run's splits, sampling weights and model card before training starts."""

import hashlib
import math
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.classes import ClassName
from ml.datasets.sample import Sample
from ml.datasets.splits import background_cases_of, can_validate, cases_across_splits, split_by_case, split_leak_message
from ml.errors import BadInput
from ml.segment.bundle import Bundle
from ml.segment.card import Card, InputSpec, Lineage
from ml.training.frames import shares
from ml.training.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    card: Card
    train: list[Sample]
    shares: np.ndarray  # of all draws, for each of `train`
    val: list[Sample]
    steps: int
    fingerprint: str  # identifies this run's checkpoint


def plan_run(
    recipe: Recipe,
    samples: Sequence[Sample],
    start: Bundle | None,
    earlier: Sequence[Sample],
    teacher: Bundle | None = None,
) -> Plan:
    """Return the run's plan. Reads every label once, so that a bad mask is reported before training."""
    recipe.check_start(start.card if start else None)
    training, classes = recipe.training, start.card.classes if start else recipe.classes
    digest = hashlib.sha256()
    labelled = _labelled(samples, classes, digest.update)
    if not labelled:
        raise _missing_labels_error(classes)
    split = _split(recipe, [sample for sample, _ in labelled])
    train, val = ([sample for sample in split if sample.split == name] for name in ("train", "val"))
    # A new model would report a class that it never learned. A fine-tuned one keeps what it knew.
    taught = (names for sample, (_, names) in zip(split, labelled, strict=True) if sample.split == "train")
    if not start and (missing := set(classes).difference(*taught)):
        raise _missing_labels_error(missing)
    steps = training.steps or math.ceil((training.epochs or 1) * len(train) / training.batch)
    weights = shares(train, training)

    held_out = {sample.case for sample in split if sample.split != "train"}
    old = [sample for sample in earlier if sample.split in ("train", None) and sample.case not in held_out]
    if training.earlier_share and (old := [sample for sample, _ in _labelled(old, classes, digest.update)]):
        weights = np.r_[weights * (1 - training.earlier_share), shares(old, training) * training.earlier_share]
        train += old
    if unknown := training.source_weights.keys() - {sample.source for sample in train}:
        raise BadInput(f"the recipe weighs the source {min(unknown)}, which has no training frame")

    card = _card(recipe, start, train, val)
    if teacher:
        card = _add_teacher(card, teacher)
        digest.update(teacher.sha256.encode())
    digest.update(card.model_dump_json().encode())
    card = card.model_copy(update={"trained_cases": tuple(sorted({*card.trained_cases, *background_cases_of(train)}))})
    return Plan(card, train, weights, val, steps, digest.hexdigest())


def _split(recipe: Recipe, samples: Sequence[Sample]) -> list[Sample]:
    """Split the samples by case. A run on synthetic frames that keeps its last weights needs no validation set."""
    if recipe.training.keep == "last" and any(sample.synthetic for sample in samples) and not can_validate(samples):
        split = [each if each.split and not each.synthetic else replace(each, split="train") for each in samples]
    else:
        split = split_by_case(samples, seed=recipe.seed)
    if shared := cases_across_splits(split):
        raise split_leak_message(shared)
    return split


def _labelled(
    samples: Sequence[Sample], classes: Collection[ClassName], note: Callable[[bytes], None]
) -> list[tuple[Sample, set[ClassName]]]:
    """Return each sample that labels any of `classes`, with those classes. Passes its checksum to `note`."""
    found = []
    for sample in samples:
        if labels := {name: label for name, label in sample.read_labels().items() if name in classes}:
            checksums = [(name, zlib.crc32(label.tobytes())) for name, label in sorted(labels.items())]
            note(repr((sample.name, sample.split, checksums)).encode())
            found.append((sample, set(labels)))
    return found


def _missing_labels_error(classes: Collection[ClassName]) -> BadInput:
    return BadInput(f"no training frame labels {' or '.join(sorted(classes))}: add labels, or train other classes")


def _card(recipe: Recipe, start: Bundle | None, train: Sequence[Sample], val: Sequence[Sample]) -> Card:
    """Build the model's card. A fine-tuned model inherits its parent's credit and licence."""
    base = start.card if start else Card(name=recipe.name, classes=recipe.classes, network=recipe.network)
    own = recipe.card
    return Card(
        name=recipe.name,
        classes=base.classes,
        network=base.network,
        input=_input(recipe, start.card.input) if start else recipe.input,
        parent=Lineage(name=base.name, sha256=start.sha256) if start else None,
        recipe=recipe.model_dump(mode="json", exclude_unset=True, exclude={"card"}),
        data=tuple(dict.fromkeys(base.data + own.data)),
        trained_cases=tuple(sorted({*base.trained_cases, *(sample.case for sample in train)})),
        validated_cases=tuple(sorted({*base.validated_cases, *(sample.case for sample in val)})),
        licence="; ".join(dict.fromkeys(filter(None, [base.licence, own.licence]))),
        limits=tuple(dict.fromkeys(base.limits + own.limits)),
    )


def _input(recipe: Recipe, parents: InputSpec) -> InputSpec:
    """Return the recipe's input settings, with the parent's preprocessing wherever the recipe states none."""
    if "input" not in recipe.model_fields_set:
        return parents
    unstated = {"levels", "mean", "std"} - recipe.input.model_fields_set
    return recipe.input.model_copy(update={key: getattr(parents, key) for key in unstated})


def _add_teacher(card: Card, teacher: Bundle) -> Card:
    """Add the teacher's cases, credit and licence to the card, since the student learns from its data too."""
    theirs = teacher.card
    if (theirs.classes, theirs.input.mean, theirs.input.std) != (card.classes, card.input.mean, card.input.std):
        raise BadInput(f"{teacher.label}: a teacher needs its student's classes, in the same order, and normalisation")
    return card.model_copy(
        update={
            "data": tuple(dict.fromkeys(card.data + theirs.data)),
            "trained_cases": tuple(sorted({*card.trained_cases, *theirs.trained_cases})),
            "validated_cases": tuple(sorted({*card.validated_cases, *theirs.validated_cases})),
            "licence": "; ".join(dict.fromkeys(filter(None, [card.licence, theirs.licence]))),
        }
    )
