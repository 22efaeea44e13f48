from pathlib import Path

import click

from default_model.data import outside_frames, training_frames, validation_frames
from default_model.publish import publish
from ml.segment.bundle import DEFAULT, open_bundle
from ml.segment.engine import Segmenter
from ml.training.recipe import RECIPES
from ml.training.run import train
from trocar.progress import progress_bar

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("start", type=click.Path(exists=True, path_type=Path))
@click.option("--work", type=FOLDER, default="runs/default-model", show_default=True, help="For labels and the run.")
@click.option("--out", type=FOLDER, default=DEFAULT, help="Where the bundle goes. By default, into the package.")
def main(data: Path, start: Path, work: Path, out: Path) -> None:
    """Rebuild the default model from the frames in DATA and the model bundle START. Run it again to resume."""
    parent = open_bundle(start)
    inside = list(training_frames(data, work, Segmenter(parent)))
    datasets = [inside, outside_frames(data, work), validation_frames(data)]
    with progress_bar("default") as progress:
        model = train(RECIPES.load("default"), datasets, work / "run", parent, progress=progress, teacher=parent)
    publish(model, data / "frames" / "test", work, out)
    click.echo(out)


if __name__ == "__main__":
    main()
