"""Trains one segmenter on renders, translations, real frames and their mixtures, and scores each on real test frames.

Every run has the same network, seed, augmentations and number of steps, and keeps its last weights.
"""

from contextlib import ExitStack
from pathlib import Path

import click
import cv2
import torch

from ml.datasets.reading import open_dataset
from ml.datasets.sample import Sample
from ml.training.evaluation import evaluate, held_out
from ml.training.evaluation.text import describe
from ml.training.recipe import Recipe
from ml.training.run import train
from trocar.commands.cyclegan import TRANSLATED

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
Frames = list[Sample]

BATCH = 16
VALIDATION_STRIDE = 10  # validate on one frame in this many; validation selects nothing here


def recipe(name: str, steps: int, seed: int) -> Recipe:
    return Recipe.model_validate(
        {
            "name": name,
            "seed": seed,
            "classes": ["instrument"],
            "network": {"kind": "light", "encoder": "mobilenetv4_conv_small.e2400_r224_in1k", "width": 32},
            "input": {"width": 384, "height": 224},
            "training": {
                "steps": steps,
                "batch": BATCH,
                "crop": (192, 160),
                "rate": 3e-3,
                "encoder_rate_share": 0.4,
                "average": 0.98,
                "checks": 1,
                "keep": "last",
            },
            "augment": {
                "flip": 0.5,
                "rotation": 30,
                "zoom": (0.75, 1.3),
                "brightness_contrast": 0.6,
                "colour_cast": 0.6,
                "blur": 0.15,
                "edge_blur": 0.15,
            },
        }
    )


def mixtures(real: Frames, synthetic: dict[str, Frames]) -> dict[str, Frames]:
    """Return the training frames of each run by name. The first run is the baseline."""
    return {"real": real} | synthetic | {f"real+{name}": real + frames for name, frames in synthetic.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("footage", envvar="TROCAR_FOOTAGE", type=FOLDER)
@click.option("--renders", required=True, type=FOLDER, help="From `trocar synth`.")
@click.option("--gan", "gans", multiple=True, type=FOLDER, help="A run of `trocar cyclegan` on them. Repeatable.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The folder for the runs and scores.")
@click.option("--steps", default=3000, help=f"Batches of {BATCH} for each run.")
@click.option("--seed", default=0)
@click.option("--threads", default=1)
def main(footage: Path, renders: Path, gans: tuple[Path, ...], out: Path, steps: int, seed: int, threads: int) -> None:
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    folders = {"renders": renders} | {gan.name: gan / TRANSLATED for gan in gans}
    with ExitStack() as stack:
        frames = stack.enter_context(open_dataset(footage / "frames"))
        synthetic = {name: list(stack.enter_context(open_dataset(path))) for name, path in folders.items()}
        real, val = ([sample for sample in frames if sample.split == split] for split in ("train", "val"))
        models = []
        for name, samples in mixtures(real, synthetic).items():
            click.echo(f"{name}: {len(samples)} frames")
            models.append(train(recipe(name, steps, seed), [samples, val[::VALIDATION_STRIDE]], out / name))
        click.echo(describe(evaluate(models, held_out(frames), out / "test", threads=threads)))


if __name__ == "__main__":
    main()
