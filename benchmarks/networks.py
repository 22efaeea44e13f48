"""Trains U-Net, EUGNet and EUGNet with GridMask, and scores them on plain and on partly covered test frames.

All three follow the EUGNet paper's recipe, scaled down for a CPU, and see the same frames in the same order.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
import torch
from PIL import Image

from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.datasets.sample import Sample
from ml.segment.bundle import Bundle
from ml.training.evaluation import evaluate, held_out
from ml.training.evaluation.text import describe
from ml.training.recipe import RECIPES, Recipe
from ml.training.run import train

NETWORKS = {
    "U-Net": ("eugnet", "unet"),
    "EUGNet": ("eugnet", "eugnet"),
    "EUGNet+GridMask": ("eugnet-gridmask", "eugnet"),
}
BATCH = 8
COVERED_SHARE = 0.2
COVER_COLOURS = ((225, 215, 200), (215, 170, 90), (120, 15, 15))  # of gauze, fat and blood


def small_recipe(name: str, width: int, size: tuple[int, int], steps: int, seed: int) -> Recipe:
    shipped, kind = NETWORKS[name]
    recipe = RECIPES.load(shipped).model_dump(exclude_unset=True)
    recipe |= {"name": name, "seed": seed, "network": {"kind": kind, "width": width}}
    recipe["input"] |= {"width": size[0], "height": size[1]}
    recipe["training"] |= {"epochs": None, "steps": steps, "batch": BATCH, "checks": 1}
    return Recipe.model_validate(recipe)


def occlude(samples: Sequence[Sample], folder: Path) -> list[Sample]:
    """Return copies of the samples occluded by coloured ovals (a grid would favour GridMask), labels unchanged."""
    folder.mkdir(parents=True)
    rng, copies = np.random.default_rng(0), []
    for number, sample in enumerate(samples):
        image = read_image(sample.image)
        height, width = image.shape[:2]
        hidden = np.zeros((height, width), np.uint8)
        while hidden.mean() < COVERED_SHARE:
            oval = (
                rng.uniform(0, [width, height]).tolist(),
                (rng.uniform(0.1, 0.3, 2) * height).tolist(),
                rng.uniform(0, 180),
            )
            cv2.ellipse(image, oval, COVER_COLOURS[rng.integers(len(COVER_COLOURS))], cv2.FILLED)
            cv2.ellipse(hidden, oval, 1, cv2.FILLED)
        Image.fromarray(image).save(path := folder / f"{number}.jpg", quality=95)
        copies.append(replace(sample, image=path))
    return copies


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("footage", envvar="TROCAR_FOOTAGE", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new folder for the runs and scores.")
@click.option("--width", default=8, help="Channels of the first level.")
@click.option("--size", default=(128, 64), type=(int, int), help="Input width and height.")
@click.option("--steps", default=500, help=f"Batches of {BATCH} for each network.")
@click.option("--seed", default=0)
@click.option("--threads", default=1)
def main(footage: Path, out: Path, width: int, size: tuple[int, int], steps: int, seed: int, threads: int) -> None:
    if out.exists():
        raise click.ClickException(f"{out} exists, and a resumed run would spoil the training times")
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    with open_dataset(footage / "frames") as samples:
        models: list[Bundle] = []
        for name in NETWORKS:
            started = time.process_time()
            models.append(train(small_recipe(name, width, size, steps, seed), [samples], out / name))
            click.echo(f"{name}: trained and exported in {time.process_time() - started:.0f} CPU seconds")
        test = held_out(samples)
        for title, frames in {"plain": test, "covered": occlude(test, out / "covered" / "images")}.items():
            # EUGNet goes first, as the baseline: each of the others differs from it in one thing.
            evaluation = evaluate([models[1], models[0], models[2]], frames, out / title, threads=threads)
            click.echo(f"\nOn {title} test frames\n\n{describe(evaluation)}")


if __name__ == "__main__":
    main()
