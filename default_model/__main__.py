from pathlib import Path

import click

from default_model import data
from default_model.publish import publish
from ml.segment.bundle import DEFAULT
from ml.training.recipe import RECIPES
from ml.training.run import train
from trocar.cli import main as trocar
from trocar.progress import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("frames", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=FOLDER, default="runs/default-model", show_default=True, help="For labels and runs.")
@click.option("--out", type=FOLDER, default=DEFAULT, help="Where the bundle goes. By default, into the package.")
def main(frames: Path, work: Path, out: Path) -> None:
    """Rebuild the default model from FRAMES, which holds train, val and test. Run it again to resume."""
    renders = work / "renders"
    synth = ["synth", "--dataset", str(frames), "--count", "1500", "--seed", "1", "--out", str(renders)]
    trocar(synth, standalone_mode=False)
    datasets = [data.real_frames(frames, work), data.photographs(work), data.synthetic_frames(renders)]
    with progress_bar("Teacher") as progress:
        teacher = train(RECIPES.load("teacher"), datasets, work / "teacher", progress=progress)
    with progress_bar("Student") as progress:
        student = train(RECIPES.load("default"), datasets, work / "student", progress=progress, teacher=teacher)
    publish(student, teacher.card.recipe, frames / "test", work, out)
    click.echo(out)


main()
