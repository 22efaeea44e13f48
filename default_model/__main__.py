from pathlib import Path

import click

from default_model import data
from default_model.average import average
from default_model.calibrate import calibrate
from default_model.publish import publish
from ml.segment.bundle import DEFAULT, Bundle
from ml.training.recipe import RECIPES
from ml.training.run import train
from trocar.cli import main as trocar
from trocar.progress import progress_bar

ROUNDS, EACH_ROUND = 3, ("default", "default-wide", "default-mixed")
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

    def stage(name: str, start: Bundle | None = None, teacher: Bundle | None = None) -> Bundle:
        number = len(stages) + 1
        recipe, folder = RECIPES.load(name).model_copy(update={"seed": number}), work / f"{number}-{name}"
        with progress_bar(name) as progress:
            stages.append(train(recipe, datasets, folder, start, progress=progress, teacher=teacher))
        return stages[-1]

    if taught:
        model = stage("default-taught", teacher=stage("teacher"))
    else:
        model = stage("default")
        for number in range(1, ROUNDS + 1):
            model = average([stage(name, model) for name in EACH_ROUND], work / f"mean-{number}")
        distilled = stage("default-distilled", model, teacher=stage("default-blood-teacher"))
        model = average([model, distilled], work / "mean-distilled")
    model = calibrate(model, datasets[0], work / "calibrated")
    publish(model, [stage.card.recipe for stage in stages], frames / "test", work, out)
    click.echo(out)


main()
