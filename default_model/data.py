"""Gathers what the default model learns from. Whatever is made here is kept in the run's folder, and made only once."""

from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from default_model.blood_labels import label_blood
from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.datasets.sample import Labels, Sample
from ml.files import staged
from ml.training.examples import OUTSIDE_SOURCE

# Public-domain and CC0 photographs that come with scikit-image, each whole or cut to left, top, right, bottom.
PHOTOGRAPHS: dict[str, list[tuple[int, int, int, int] | None]] = {
    "astronaut.png": [None, (130, 20, 330, 200), (160, 80, 290, 180), (0, 200, 400, 512)],
    "camera.png": [None, (140, 60, 340, 220)],
    "chelsea.png": [None, (120, 60, 380, 260)],
    "coffee.png": [None],
    "rocket.jpg": [None],
    **{f"{name}.png": [None] for name in ("brick", "clock_motion", "coins", "gravel", "text")},
}


def real_frames(frames: Path, work: Path) -> list[Sample]:
    """The training and validation frames, with blood labelled on all of them. Test frames are never opened."""
    samples = []
    for split in ("train", "val"):
        with open_dataset(frames / split) as found:
            for sample in found:
                blood = work / "blood" / sample.source / f"{sample.image.stem}.png"
                if not blood.exists():
                    with staged(blood.parent) as scratch:
                        label = label_blood(sample, read_image(sample.image), sample.read_labels())
                        Image.fromarray(label).save(scratch / blood.name, compress_level=1)
                samples.append(replace(sample, read_labels=partial(_with_blood, sample, blood)))
    return samples


def photographs(work: Path) -> list[Sample]:
    """Views of the world outside a body."""
    (folder := work / OUTSIDE_SOURCE).mkdir(parents=True, exist_ok=True)
    samples = []
    for name, boxes in PHOTOGRAPHS.items():
        for number, box in enumerate(boxes):
            picture = Image.open(str(files("skimage.data") / name)).convert("RGB").crop(box)
            picture.save(path := folder / f"{Path(name).stem}-{number}.png")
            labels = partial(_no_instrument, picture.height, picture.width)
            samples.append(Sample(path.name, path, labels, f"photograph-{path.stem}", OUTSIDE_SOURCE, "train"))
    return samples


def synthetic_frames(folder: Path) -> list[Sample]:
    with open_dataset(folder) as found:
        return [replace(sample, source=folder.name, split="train") for sample in found]


def _with_blood(sample: Sample, blood: Path) -> Labels:
    return sample.read_labels() | {"blood": np.array(Image.open(blood))}


def _no_instrument(height: int, width: int) -> Labels:
    return {"instrument": np.zeros((height, width), np.uint8)}
