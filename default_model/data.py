"""Collects the default model's training and validation frames. Test frames are never opened here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image

from default_model.labels import blood_label, instrument_label
from ml.classes import CLASSES
from ml.datasets.images import read_image
from ml.datasets.reading import open_dataset
from ml.datasets.sample import Labels, Sample, Split
from ml.files import staged
from ml.segment.engine import Engine
from ml.segment.stills import predict_image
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


def training_frames(data: Path, work: Path, start: Engine) -> Iterator[Sample]:
    """Yield the frames from inside a body, with both classes labelled. The labels are cached in `work`."""
    more = data / "more-frames"
    for sample in _load_labelled(data / "frames" / "train", "train"):
        yield _completed(sample, work)
    for sample in _load_labelled(more / "mixed", "train", "mixed"):
        yield _completed(sample, work, start)
    for sample in _load_unlabelled(more / "intermountain-inside", "intermountain"):
        yield _completed(sample, work, start)


def validation_frames(data: Path) -> list[Sample]:
    """Return the validation frames, with only the labels that their datasets give."""
    return _load_labelled(data / "frames" / "val", "val") + _load_labelled(
        data / "more-frames" / "dabber", "val", "dabber"
    )


def outside_frames(data: Path, work: Path) -> list[Sample]:
    """Return views of operating rooms and everyday photographs."""
    (folder := work / OUTSIDE_SOURCE / "images").mkdir(parents=True, exist_ok=True)
    for name, boxes in PHOTOGRAPHS.items():
        with Image.open(str(files("skimage.data") / name)) as photograph:
            for number, box in enumerate(boxes):
                photograph.convert("RGB").crop(box).save(folder / f"photograph-{Path(name).stem}__{number}.png")
    folders = data / "more-frames" / "intermountain-room", folder.parent
    samples = [sample for each in folders for sample in _load_unlabelled(each, OUTSIDE_SOURCE)]
    return [replace(sample, read_labels=partial(_empty_labels, sample.image)) for sample in samples]


def _load_labelled(folder: Path, split: Split, source: str = "") -> list[Sample]:
    with open_dataset(folder) as samples:
        return [replace(sample, split=split, source=source or sample.source) for sample in samples]


def _load_unlabelled(folder: Path, source: str) -> list[Sample]:
    images = sorted((folder / "images").iterdir())
    return [Sample(image.name, image, dict, image.stem.partition("__")[0], source, "train") for image in images]


def _completed(sample: Sample, work: Path, start: Engine | None = None) -> Sample:
    """Add the blood label to a sample and, if `start` is given, complete its instrument label."""
    cached = work / "labels" / sample.source / f"{sample.image.stem}.npz"
    if not cached.exists():
        image, labels = read_image(sample.image), sample.read_labels()
        blood = blood_label(sample.image.stem, (image.shape[0], image.shape[1]), labels)
        instrument = labels.get("instrument")
        if start:
            instrument = instrument_label(predict_image(start, image).probabilities["instrument"][0], instrument)
        with staged(cached.parent) as scratch:
            np.savez_compressed(scratch / cached.name, instrument=np.asarray(instrument), blood=blood)
    return replace(sample, read_labels=partial(_read_labels, cached))


def _read_labels(path: Path) -> Labels:
    with np.load(path) as arrays:
        return {name: arrays[name] for name in CLASSES}


def _empty_labels(image: Path) -> Labels:
    return {name: np.zeros(read_image(image).shape[:2], np.uint8) for name in CLASSES}
