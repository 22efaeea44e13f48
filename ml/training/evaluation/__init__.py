"""Scores and compares models on labelled frames. On a CPU it does not need torch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from ml.classes import CLASSES
from ml.datasets.images import read_image
from ml.datasets.label_mapping import format_list
from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.files import resumable, staged
from ml.progress import Progress, no_progress
from ml.segment.bundle import Bundle
from ml.segment.selection import find_gpu
from ml.training.evaluation.comparison import compare
from ml.training.evaluation.journal import Journal, frame_key
from ml.training.evaluation.result import Evaluation
from ml.training.evaluation.sheet import write_sheet
from ml.training.evaluation.trial import ModelScorer

RESULT, SHEET = "evaluation.json", "worst.jpg"
MAX_CASES_NAMED = 5


def held_out(samples: Sequence[Sample]) -> list[Sample]:
    """Return the real test frames, or else the real validation frames, or else all real frames."""
    if not (real := [sample for sample in samples if not sample.synthetic]):
        raise BadInput("the dataset has only synthetic frames, and scores on those say nothing of real ones")
    for split in ("test", "val"):
        if chosen := [sample for sample in real if sample.split == split]:
            return chosen
    return real


def evaluate(
    bundles: Sequence[Bundle],
    samples: Sequence[Sample],
    out: Path,
    progress: Progress = no_progress,
    threads: int = 0,
    work: Path | None = None,
) -> Evaluation:
    """Score the models and write RESULT and SHEET into `out`, resuming from `work`.

    For each class, the baseline is the first model that segments it.
    """
    device = find_gpu()
    scorers = [
        ModelScorer(name, bundle, device, threads)
        for name, bundle in zip(_numbered_labels(bundles), bundles, strict=True)
    ]
    with resumable(out, work) as kept, staged(out) as folder:
        journal = Journal(kept)
        for done, sample in enumerate(samples):
            progress(done / len(samples))
            rgb, labels = read_image(sample.image), sample.read_labels()
            key = frame_key(sample.image, labels)
            for scorer in scorers:  # interleaved, so that machine load affects all timings equally
                scorer.add(sample, journal.recall(f"{scorer.key} {key}", partial(scorer.score, rgb, labels)))
        if not any(scorer.frames for scorer in scorers):
            raise BadInput("; ".join(map(_no_labels_message, scorers)))
        evaluation = _build_evaluation(scorers, samples, device)
        (folder / RESULT).write_text(evaluation.model_dump_json(indent=2) + "\n", "utf-8")
        write_sheet(scorers, folder / SHEET)
        progress(1.0)
    return evaluation


def _numbered_labels(bundles: Sequence[Bundle]) -> Iterator[str]:
    """Yield each bundle's label, with a number added to repeats."""
    uses: Counter[str] = Counter()
    for bundle in bundles:
        uses[bundle.label] += 1
        yield bundle.label if uses[bundle.label] == 1 else f"{bundle.label} ({uses[bundle.label]})"


def _build_evaluation(scorers: Sequence[ModelScorer], samples: Sequence[Sample], device: str | None) -> Evaluation:
    comparisons = []
    for name in CLASSES:
        scored = [scorer for scorer in scorers if name in scorer.frames]
        comparisons += [compare(scorer, scored[0], name) for scorer in scored[1:]]
    return Evaluation(
        frames=len(samples),
        cases=len({sample.case for sample in samples}),
        device=device or "cpu",
        models=[scorer.scores() for scorer in scorers],
        comparisons=comparisons,
        warnings=list(_evaluation_warnings(scorers, samples)),
    )


def _evaluation_warnings(scorers: Sequence[ModelScorer], samples: Sequence[Sample]) -> Iterator[str]:
    for scorer in scorers:
        card, seen = scorer.bundle.card, scorer.seen_cases()
        if not scorer.frames:
            yield f"{_no_labels_message(scorer)}."
        elif not card.trained_cases:
            yield f"The card of {scorer.name} lists no training cases, so it may have been trained on these."
        if seen:
            yield f"{scorer.name} was trained on {_format_cases(seen)}, so it scores higher here than on new cases."
        if validated := scorer.case_ids().intersection(card.validated_cases) - seen:
            yield f"{scorer.name} was validated on {_format_cases(validated)}, which may favour it a little."
    if any(sample.synthetic for sample in samples):
        yield "Synthetic frames are among those scored, and say nothing of real ones."


def _format_cases(cases: set[str]) -> str:
    return f"{len(cases)} of the cases that it is scored on ({format_list(sorted(cases), MAX_CASES_NAMED)})"


def _no_labels_message(scorer: ModelScorer) -> str:
    return f"{scorer.name} finds only {' and '.join(scorer.bundle.card.classes)}, which none of these frames labels"
