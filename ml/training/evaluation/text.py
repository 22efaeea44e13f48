"""Formats an evaluation for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from ml.classes import CLASSES
from ml.training.evaluation.result import ClassScores, Evaluation, GroupScores

MAX_CASES_LISTED = 20
COLUMNS = ("Frames", "Dice", "95 % interval", "IoU", "IoU by frame", "Bal. acc.*", "Mean IoU*", "Mean Dice*")
FOOTNOTE = "* Averaged over background and foreground, then over frames, as in the EUGNet paper. This flatters a model."


def describe(evaluation: Evaluation) -> str:
    """Format an evaluation as plain-text tables."""
    blocks = []
    for name in CLASSES:
        if models := {model.name: model.classes[name] for model in evaluation.models if name in model.classes}:
            blocks += [_format_table([(name.capitalize(), *COLUMNS), *_score_rows(models)]), _cases(models)]
    speeds = [(m.name, f"{m.ms_per_frame:.1f}", f"{m.cpu_ms_per_frame:.1f}") for m in evaluation.models]
    blocks += [
        FOOTNOTE,
        _format_table([(f"Speed on {evaluation.device.upper()}", "ms a frame", "CPU ms a frame"), *speeds]),
        "\n".join(comparison.sentence for comparison in evaluation.comparisons),
        "\n".join(f"Warning: {warning}" for warning in evaluation.warnings),
    ]
    return "\n\n".join(filter(None, blocks))


def _score_rows(models: Mapping[str, ClassScores]) -> Iterator[Sequence[str]]:
    for name, scores in models.items():
        yield _format_score_row(name, scores)
        if len(scores.sources) > 1:
            yield from (_format_score_row(f"  {source}", group) for source, group in scores.sources.items())


def _format_score_row(name: str, group: GroupScores) -> Sequence[str]:
    interval = " to ".join(map(_format_score, group.interval)) if group.interval else "-"
    if not group.foreground_px:
        interval = _format_dice_or_fp(group)
    by_frame = _format_score(group.frame_iou) + ("" if group.frame_iou_sd is None else f" +/- {group.frame_iou_sd:.3f}")
    with_background = map(_format_score, (group.balanced_accuracy, group.mean_iou, group.mean_dice))
    dice, iou = _format_score(group.dice), _format_score(group.iou)
    return name, str(group.frames), dice, interval, iou, by_frame, *with_background


def _cases(models: Mapping[str, ClassScores]) -> str:
    """Return a table of Dice by case, worst first. Cases with no foreground come last."""
    cases = {case: [scores.cases[case] for scores in models.values()] for case in next(iter(models.values())).cases}
    order = sorted(cases, key=lambda case: min((not g.foreground_px, g.dice or 0, -g.false_share) for g in cases[case]))
    rows = [(f"  {case}", *map(_format_dice_or_fp, cases[case])) for case in order[:MAX_CASES_LISTED]]
    title = "Dice by case" if len(rows) == len(cases) else f"Dice, worst {len(rows)} of {len(cases)} cases"
    return _format_table([(title, *models), *rows])


def _format_dice_or_fp(group: GroupScores) -> str:
    return _format_score(group.dice) if group.foreground_px else f"none labelled, {100 * group.false_share:.2f} % false"


def _format_score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _format_table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
