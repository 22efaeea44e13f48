"""Splits by case, since neighbouring frames are near copies."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ml.datasets.sample import Sample
from ml.errors import BadInput


def split_by_case(samples: Sequence[Sample], val_share: float = 0.2, seed: int = 0) -> list[Sample]:
    """Gives every sample a split, such that neither `train` nor `val` is empty.

    The set's own splits stay. Where it has no `val`, whole cases move there from the training frames.
    """
    split = [sample if sample.split else replace(sample, split="train") for sample in samples]
    sizes = Counter(sample.case for sample in split if sample.split == "train")
    if not sizes:
        raise BadInput("the dataset has only validation or test frames: add frames to train on")
    if any(sample.split == "val" for sample in split):
        return split
    if len(sizes) == 1:
        raise BadInput(
            f"all training frames come from one case, {next(iter(sizes))}, so none is left to validate on. Add frames "
            "of a second operation or, if these come from several, name them CASE__FRAME or give each case a folder"
        )
    held_out = _hold_out(sizes, val_share * sizes.total(), seed)
    return [replace(s, split="val") if s.split == "train" and s.case in held_out else s for s in split]


def _hold_out(sizes: Counter[str], wanted: float, seed: int) -> set[str]:
    """Cases whose frames add up to about `wanted`. The largest always stays to train on."""
    cases = sorted(sizes, key=lambda case: (sizes[case], case))[:-1]
    smallest = cases[0]
    random.Random(seed).shuffle(cases)
    chosen = set()
    for case in cases:
        if sizes[case] < 2 * wanted:  # taking it comes closer to the aim than leaving it
            chosen.add(case)
            wanted -= sizes[case]
    return chosen or {smallest}
