"""Small inputs, in which the toy model's colour rule finds the instruments."""

import cv2
import numpy as np

from ml.datasets.reading import open_dataset
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.render_set import render_set
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources

TISSUE, STEEL = (200, 110, 100), (110, 150, 200)
TINY = """
name = "tiny"
steps = 4
crop = 64
batch = 2
pool = 3
checks = 2
average = 0.5
discriminator_width = 4
discriminator_levels = 2
[generator]
width = 4
blocks = 1
instance_norm = false
from_identity = true
"""


def tiny(**changes):
    return GAN_RECIPES.parse(TINY, "tiny").model_copy(update=changes)


def small(count=4, **changes):
    return RenderSettings(count=count, width=160, height=128, **changes)


def frame(seed=0, width=240, height=160, tissue=TISSUE):
    """Return an image of grainy tissue with an instrument along its top, and the instrument's mask."""
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 30, (height, width)), (0, 0), 2)
    mask = cv2.line(np.zeros((height, width), np.uint8), (width, 12), (width // 3, 22), 1, height // 8)
    return np.where(mask[..., None], STEEL, np.clip(np.add(tissue, grain[..., None]), 0, 255)).astype(np.uint8), mask


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, image[..., ::-1] if image.ndim == 3 else image)


def stills(folder, count=4, **options):
    for n in range(count):
        save(folder / f"{n}.png", frame(n, **options)[0])
    return folder


def labelled(folder, cases=("a", "b"), **options):
    for n, case in enumerate(cases):
        rgb, mask = frame(n, **options)
        save(folder / "images" / f"{case}__0.png", rgb)
        save(folder / "instrument" / f"{case}__0.png", mask * 255)
    return folder


def samples_of(folder):
    with open_dataset(folder) as samples:
        return samples


def renders(folder, count=4):
    render_set(small(count), Sources(), folder)
    return samples_of(folder)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Stop(Exception):
    pass


def stop_at(share):
    def progress(done):
        if done >= share:
            raise Stop

    return progress
