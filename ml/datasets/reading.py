"""Opens a folder or zip as samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from ml.classes import CLASSES, ClassName
from ml.datasets.options import DatasetOptions
from ml.datasets.sample import Labels, Sample, Split
from ml.errors import BadInput

SPLITS: tuple[Split, ...] = ("train", "val", "test")


@contextmanager
def open_dataset(path: Path, options: DatasetOptions | None = None) -> Iterator[list[Sample]]:
    """Yields the samples of a folder or zip. They can be read until the block ends."""
    samples = []
    for image in sorted(path.resolve().glob("**/images/*.jpg")):
        folder = image.parents[1]
        masks = {name: mask for name in CLASSES if (mask := folder / name / f"{image.stem}.png").exists()}
        split = next((name for name in SPLITS if name == folder.parent.name), None)
        name = image.relative_to(path.resolve()).as_posix()
        samples.append(Sample(name, image, partial(_read, masks), image.stem.split("__")[0], folder.name, split))
    if not samples:
        raise BadInput(f"{path.name}: no labelled frames were found")
    yield samples


def _read(masks: dict[ClassName, Path]) -> Labels:
    return {name: (np.asarray(Image.open(path).convert("L")) > 127).astype(np.uint8) for name, path in masks.items()}
