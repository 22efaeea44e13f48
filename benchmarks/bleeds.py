"""Count the bleeds found and the false episodes in labelled recordings.

LABELS is a CSV file with the columns file, start_s, end_s and label. Time that is not labelled `bleeding` or `unsure`
is dry. Each recording is analysed into a folder under RESULTS, unless that folder already has a report.
"""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import click

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze
from ml.analysis.report.types import Report, Span
from ml.video.source import Part


def overlap_s(span: Span, others: list) -> float:
    return sum(max(0, min(span.end_s, other.end_s) - max(span.start_s, other.start_s)) for other in others)


@click.command(help=__doc__)
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("results", type=click.Path(file_okay=False, path_type=Path))
def main(labels: Path, results: Path) -> None:
    recordings: dict[Path, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(labels.read_text("utf-8-sig").splitlines()):
        recordings[labels.parent / row["file"]][row["label"]].append(Span.model_validate(row))
    counts: Counter[str] = Counter()
    dry_s = 0.0
    for path, spans in recordings.items():
        if not (stored := results / path.stem / "report.json").exists():
            analyze([Part(path, path.name)], stored.parent, Options(overlay=False))
        report, not_dry = Report.model_validate_json(stored.read_bytes()), spans["bleeding"] + spans["unsure"]
        dry_s += max(0, report.video.duration_s - sum(span.end_s - span.start_s for span in not_dry))
        counts["bleeds"] += len(spans["bleeding"])
        for tier, episodes in (("all", report.episodes), ("likely", [one for one in report.episodes if one.likely])):
            counts[f"found {tier}"] += sum(overlap_s(bleed, episodes) > 0 for bleed in spans["bleeding"])
            counts[f"false {tier}"] += sum(overlap_s(episode, not_dry) == 0 for episode in episodes)
    for tier in ("all", "likely"):
        found, false = counts[f"found {tier}"], counts[f"false {tier}"]
        rate = f"{false} false in {dry_s / 60:.0f} dry minutes ({false / dry_s * 3600:.0f} an hour)"
        click.echo(f"{tier}: {found} of {counts['bleeds']} bleeds found; {rate}")


if __name__ == "__main__":
    main()
