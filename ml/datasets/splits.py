"""Training and validation splits. They are made by case, because neighbouring frames are near duplicates.

A model trained on synthetic frames has seen the real cases that gave their backgrounds, so those are recorded too.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from ml.datasets.documents import FailFastList
from ml.datasets.label_mapping import format_list
from ml.datasets.sample import Sample
from ml.datasets.tree import File
from ml.errors import BadInput, Option, to_bad_input

METADATA_FILE = "synthetic.json"
MAX_METADATA_MIB = 16

VAL_SHARE = 0.2


class Provenance(BaseModel):
    background_cases: FailFastList[str] = []


def read_background_cases(file: File | None) -> tuple[str, ...]:
    """Return the background cases listed in a synthetic.json file, or none if there is no file."""
    try:
        return tuple(Provenance.model_validate_json(file.read_bytes(MAX_METADATA_MIB)).background_cases) if file else ()
    except ValidationError as error:
        raise to_bad_input(str(file), error) from None


def background_cases_of(samples: Iterable[Sample]) -> set[str]:
    """Return the real cases whose tissue appears as background in the synthetic samples."""
    return set().union(*{sample.background_cases for sample in samples})


def split_by_case(samples: Sequence[Sample], seed: int = 0) -> list[Sample]:
    """Return the samples with a split each, so that neither `train` nor `val` is empty.

    The dataset's own splits are kept. If it has no `val`, whole training cases move there. Synthetic frames, and the
    cases that gave their backgrounds, are never moved to `val`.
    """
    split = [sample if sample.split and not sample.synthetic else replace(sample, split="train") for sample in samples]
    if not any(sample.split == "train" for sample in split):
        raise BadInput(
            "the dataset has only validation or test frames. Add frames to train on, or give ", Option("resplit")
        )
    if any(sample.split == "val" for sample in split):
        return split
    sizes = Counter(sample.case for sample in split if sample.split == "train" and not sample.synthetic)
    if not sizes:
        raise BadInput("all training frames are synthetic, so none is left to validate on. Add real, labelled frames")
    if len(sizes) == 1 and not any(sample.synthetic for sample in split):
        raise BadInput(
            f"all training frames come from one case, {next(iter(sizes))}, so none is left to validate on. Add frames "
            "of a second operation or, if these come from several, name them CASE__FRAME or give each case a folder. "
            "If no two frames share an operation, give ",
            Option("cases", "frame"),
        )
    if not (unseen := sizes.keys() - background_cases_of(split)):
        raise BadInput(
            "the synthetic frames show the tissue of every labelled case, so none is left to validate on. Add labelled "
            "frames of another operation"
        )
    held_out = _choose_validation_cases(sizes, unseen, seed)
    for index, sample in enumerate(split):
        if sample.split == "train" and sample.case in held_out and not sample.synthetic:
            split[index] = replace(sample, split="val")
    return split


def can_validate(samples: Sequence[Sample]) -> bool:
    """Return whether any real case is, or could be, held out for validation."""
    shown = background_cases_of(samples)
    return any(not s.synthetic and (s.split == "val" or (s.split != "test" and s.case not in shown)) for s in samples)


def cases_across_splits(samples: Sequence[Sample]) -> list[str]:
    """Return the cases that have real frames in more than one split."""
    sides = {(sample.case, sample.split) for sample in samples if sample.split and not sample.synthetic}
    return sorted(case for case, count in Counter(case for case, _ in sides).items() if count > 1)


def split_leak_message(cases: Sequence[str]) -> BadInput:
    """Return the error that explains why cases in several splits prevent training."""
    return BadInput(
        f"Cases in more than one split ({len(cases):,}): {format_list(cases, 3)}. Scores on them would be too "
        "optimistic. To train, give ",
        Option("resplit"),
        ", which splits by case. If no operation is on both sides, name the frames CASE__FRAME, or give ",
        Option("cases", "frame"),
        " to keep the splits as they are.",
    )


def _choose_validation_cases(sizes: Counter[str], among: set[str], seed: int) -> set[str]:
    """Choose cases from `among` that hold about VAL_SHARE of the frames, avoiding the largest case."""
    wanted, by_size = VAL_SHARE * sizes.total(), sorted(sizes, key=lambda case: (sizes[case], case))
    cases = by_size[:-1]
    random.Random(seed).shuffle(cases)
    chosen = set()
    for case in cases:
        if case in among and sizes[case] < 2 * wanted:  # adding the case moves the total closer to the target
            chosen.add(case)
            wanted -= sizes[case]
    return chosen or {min(among, key=by_size.index)}
