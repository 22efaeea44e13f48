from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ml.classes import CLASSES
from trocar.options import EXISTING_PATH, dataset_options
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.datasets.check import DatasetReport, Part
    from ml.datasets.options import DatasetOptions


@click.group("dataset")
def command() -> None:
    """Check or export labelled frames."""


@command.command()
@click.argument("path", type=EXISTING_PATH)
@dataset_options
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
def check(path: Path, dataset_options: "DatasetOptions", as_json: bool) -> None:
    """Read every frame of a folder or zip, and report its contents."""
    from ml.datasets.check import check_dataset
    from ml.datasets.reading import open_dataset

    with open_dataset(path, dataset_options) as dataset, progress_bar("Checking") as progress:
        report = check_dataset(dataset, progress)
    click.echo(report.model_dump_json(indent=2) if as_json else "\n".join(_format_report(report)))


@command.command()
@click.argument("path", type=EXISTING_PATH)
@click.option("--to", required=True, type=click.Choice(["coco", "cvat-masks"]), help="The format to write.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new folder, or a name ending in .zip.")
@dataset_options
def export(path: Path, to: str, out: Path, dataset_options: "DatasetOptions") -> None:
    """Convert a dataset to COCO or to CVAT masks."""
    from ml.datasets.export import export_dataset
    from ml.datasets.reading import open_dataset

    with open_dataset(path, dataset_options) as dataset, progress_bar("Exporting") as progress:
        export_dataset(dataset, to, out, progress)
    click.echo(f"Wrote {_pluralize(len(dataset), 'frame')} to {out}")


def _format_report(report: "DatasetReport") -> Iterator[str]:
    from ml.datasets.label_mapping import format_list

    frames, cases = _pluralize(report.frames, "frame"), _pluralize(report.cases, "case")
    yield f"{frames} of {cases}, read as {', '.join(report.read_as)}\n"
    rows = {
        "Cases": format_list(report.case_frames, 6),
        "Splits": _format_frame_and_case_counts(report.splits) or "none; training splits by case",
    }
    if len(report.sources) > 1:
        rows["Sources"] = _format_frame_and_case_counts(report.sources)
    for target in (*CLASSES, "ignore", "background"):
        if (names := [name for name, meaning in report.labels.items() if meaning == target]) not in ([], [target]):
            rows[f"As {target}"] = format_list(names)
    for name in CLASSES:
        rows[name.title()] = "not labelled, so unknown"
        if name in report.pixels:
            rows[name.title()] = (
                f"{report.pixels[name]:,} pixels, in {report.frames_showing[name]:,} of the "
                f"{_pluralize(report.labelled_frames[name], 'frame')} labelled for it"
            ) + (f"; {report.ignored_pixels[name]:,} ignored" if report.ignored_pixels[name] else "")
    yield from (f"{title:<15}{text}" for title, text in rows.items())
    yield from (f"\nWarning: {warning}" for warning in report.warnings)


def _format_frame_and_case_counts(parts: "dict[str, Part]") -> str:
    texts = (
        f"{name}: {_pluralize(part.frames, 'frame')}, {_pluralize(part.cases, 'case')}" for name, part in parts.items()
    )
    return f"\n{'':15}".join(texts)


def _pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
