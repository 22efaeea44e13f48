"""Tests whether one model is better than another."""

from ml.classes import ClassName
from ml.training.evaluation.intervals import MIN_CASES, dice_difference
from ml.training.evaluation.result import Comparison, Verdict
from ml.training.evaluation.trial import ModelScorer, confusion_by_case


def compare(model: ModelScorer, baseline: ModelScorer, name: ClassName) -> Comparison:
    ours, theirs = confusion_by_case(model.frames[name]), confusion_by_case(baseline.frames[name])
    seen = (model.seen_cases() | baseline.seen_cases()) & ours.keys()
    unseen = [(ours[case], theirs[case]) for case in ours if case not in seen]
    pairs = [pair for pair in unseen if any(counts.dice is not None for counts in pair)]
    labelled = any(counts.recall is not None for counts, _ in pairs)
    difference, interval = dice_difference(pairs) if labelled else (None, None)

    verdict: Verdict = "unclear"
    if interval and not interval[0] <= 0 <= interval[1]:
        verdict = "better" if interval[0] > 0 else "worse"

    cases = f"{len(pairs)} {'unseen ' if seen else ''}{'case' if len(pairs) == 1 else 'cases'}"
    if not unseen:
        evidence = "every case here was used to train one of them"
    elif difference is None:
        evidence = f"no {name} is labelled in the cases that neither was trained on"
    elif interval is None:
        evidence = f"Dice {difference:+.3f} on {cases}, and a verdict takes at least {MIN_CASES} that show {name}"
    else:
        evidence = f"Dice {difference:+.3f} on {cases} (95 % interval {interval[0]:+.3f} to {interval[1]:+.3f})"
    finding = "cannot be called better or worse" if verdict == "unclear" else f"is {verdict}"
    return Comparison(
        model=model.name,
        baseline=baseline.name,
        class_name=name,
        cases=len(pairs),
        difference=difference,
        interval=interval,
        verdict=verdict,
        sentence=f"On {name}, {model.name} {finding} than {baseline.name}: {evidence}.",
    )
