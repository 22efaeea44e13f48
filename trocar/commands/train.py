from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trocar.options import EXISTING_PATH, dataset_options
from trocar.progress import progress_bar

if TYPE_CHECKING:
    from ml.datasets.options import DatasetOptions


@click.command("train")
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The run's folder.")
@click.option("--recipe", default="fine-tune", show_default=True, help="A TOML file, or a shipped recipe's name.")
@click.option("--start", metavar="MODEL", help="The starting model. Fine-tuning uses the shipped one by default.")
@click.option("--earlier", multiple=True, type=EXISTING_PATH, help="A dataset from earlier training, to mix in.")
@click.option("--teacher", metavar="MODEL", help="A larger model to distil from, as well as the labels.")
@dataset_options
def command(
    datasets: tuple[Path, ...],
    out: Path,
    recipe: str,
    start: str | None,
    earlier: tuple[Path, ...],
    teacher: str | None,
    dataset_options: "DatasetOptions",
) -> None:
    """Train or fine-tune a model on labelled frames.

    Curves and sample predictions appear in the run's folder during training. The same command resumes a stopped run.
    """
    from ml.datasets.reading import open_dataset
    from ml.files import exclusive
    from ml.segment.bundle import open_bundle
    from ml.training.recipe import RECIPES

    chosen = RECIPES.load(recipe)
    parent = open_bundle(start) if start or chosen.fine_tune else None
    teacher_bundle = open_bundle(teacher) if teacher else None
    with exclusive(out), ExitStack() as stack:
        new = [stack.enter_context(open_dataset(path, dataset_options)) for path in datasets]
        old = [sample for path in earlier for sample in stack.enter_context(open_dataset(path, dataset_options))]

        from ml.training.run import train  # torch loads only once the input is known to be good

        model = train(chosen, new, out, parent, old, stack.enter_context(progress_bar("Training")), teacher_bundle)
    if not model.card.scores:
        click.echo("not validated, since every frame is synthetic: look at its masks on real footage before you use it")
    for name, dice in model.card.scores.get("validation", {}).items():
        click.echo(f"{name}: " + ("not in the validation frames" if dice is None else f"validation Dice {dice:.3f}"))
    click.echo(model.path)
