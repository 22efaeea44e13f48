from pathlib import Path

import click

from default_model import data
from default_model.average import average
from default_model.publish import publish
from ml.segment.bundle import DEFAULT, Bundle
from ml.training.recipe import RECIPES
from ml.training.run import train
from trocar.cli import main as trocar
from trocar.progress import progress_bar

STAGES, TAUGHT_STAGES = ("default", "default-finish") * 2, ("teacher", "default-taught")
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("frames", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=FOLDER, default="runs/default-model", show_default=True, help="For labels and runs.")
@click.option("--out", type=FOLDER, default=DEFAULT, help="Where the bundle goes. By default, into the package.")
@click.option("--taught", is_flag=True, help="Train a teacher first, and the model with it. Meant for a GPU.")
def main(frames: Path, work: Path, out: Path, taught: bool) -> None:
    """Rebuild the default model from FRAMES, which holds train, val and test. Run it again to resume."""
    renders = work / "renders"
    synth = ["synth", "--dataset", str(frames), "--count", "1500", "--seed", "1", "--out", str(renders)]
    trocar(synth, standalone_mode=False)
    datasets = [data.real_frames(frames, work), data.photographs(work), data.synthetic_frames(renders)]
    stages: list[Bundle] = []
    for number, name in enumerate(TAUGHT_STAGES if taught else STAGES, 1):
        recipe, folder = RECIPES.load(name).model_copy(update={"seed": number}), work / f"{number}-{name}"
        with progress_bar(name) as progress:
            before = stages[-1] if stages else None
            start, teacher = (None, before) if taught else (before, None)
            stages.append(train(recipe, datasets, folder, start, progress=progress, teacher=teacher))
    model = average(stages[1:], work / "average")
    publish(model, [stage.card.recipe for stage in stages], frames / "test", work, out)
    click.echo(out)


main()
