from pathlib import Path
from typing import TYPE_CHECKING

import click

from ml.errors import BadInput
from trocar.options import dataset_options
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.datasets.options import DatasetOptions


@click.command("evaluate")
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where the results go.")
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["default"],
    metavar="M",
    help="A bundle's folder or zip, or `default`. Repeat it to compare models with the first.",
)
@click.option(
    "--split",
    type=click.Choice(["test", "val", "train", "all"]),
    help="Which frames to score.  [default: test, else val, else all]",
)
@dataset_options
def command(
    dataset: Path, out: Path, models: tuple[str, ...], split: str | None, dataset_options: "DatasetOptions"
) -> None:
    """Score and compare models on labelled frames. If it is stopped, the same command resumes it."""
    from ml.datasets.reading import open_dataset
    from ml.segment.bundle import open_bundle
    from ml.training.evaluation import RESULT, SHEET, evaluate, held_out
    from ml.training.evaluation.text import describe

    bundles = [open_bundle(model, label=model) for model in models]
    with open_dataset(dataset, dataset_options) as samples, progress_bar("Scoring") as progress:
        chosen = [sample for sample in samples if split in (sample.split, "all")] if split else held_out(samples)
        if not chosen:
            raise BadInput(f"{dataset}: it has no {split} split; leave out --split, or use --split all")
        evaluation = evaluate(bundles, chosen, out, progress)
    splits = {sample.split for sample in chosen}
    part = f" (the {chosen[0].split} split)" if len(splits) == 1 and chosen[0].split else ""
    click.echo(f"Frames scored: {len(chosen)} of {len(samples)}{part}. Cases: {evaluation.cases}.\n")
    click.echo(describe(evaluation))
    click.echo(f"\nWrote {out / RESULT} and {out / SHEET}")
