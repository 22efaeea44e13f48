"""Small datasets for tests, in which every frame has the same two rectangles."""

import json

import numpy as np
import pytest
from PIL import Image

from ml.datasets.check import check_dataset
from ml.datasets.options import DatasetOptions
from ml.datasets.reading import open_dataset
from ml.errors import BadInput

WIDTH, HEIGHT = 96, 64
BOXES = {"instrument": (8, 4, 40, 20), "blood": (48, 32, 88, 56)}  # left, top, right, bottom


def area(left, top, right, bottom):
    """Return a mask with one filled rectangle."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[top:bottom, left:right] = 1
    return mask


def corners(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


INSTRUMENT, BLOOD = area(*BOXES["instrument"]), area(*BOXES["blood"])
BOTH = {"instrument": INSTRUMENT, "blood": BLOOD}


def scene(seed=0):
    """Return a random test image."""
    noise = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 2, WIDTH // 2, 3), np.uint8)
    return np.asarray(Image.fromarray(noise).resize((WIDTH, HEIGHT)))


def coloured(instrument, blood):
    """Return a mask image with the two rectangles in the given colours."""
    return INSTRUMENT[..., None] * np.uint8(instrument) + BLOOD[..., None] * np.uint8(blood)


def write(root, files):
    """Write files under `root` from arrays, images, text, bytes or JSON. None writes a unique random image."""
    for number, (name, content) in enumerate(files.items()):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = scene(number) if content is None else content
        if isinstance(content, np.ndarray):
            content = Image.fromarray(content)
        if isinstance(content, Image.Image):
            content.save(path)
        else:
            text = json.dumps(content) if isinstance(content, dict | list) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def read(root, **options):
    """Return each sample of a dataset with its labels."""
    with open_dataset(root, DatasetOptions(**options)) as dataset:
        return [(sample, sample.read_labels()) for sample in dataset]


def cases_and_splits(root, **options):
    """Return the case and split of each sample."""
    return [(sample.case, sample.split) for sample, _ in read(root, **options)]


def check(root, **options):
    with open_dataset(root, DatasetOptions(**options)) as dataset:
        return check_dataset(dataset)


def assert_labels(root, *expected, **options):
    np.testing.assert_equal([labels for _, labels in read(root, **options)], list(expected))


def error_message(root, **options):
    """Return the error message for an invalid dataset, and assert that it shows no absolute path."""
    with pytest.raises(BadInput) as raised:
        check(root, **options)
    assert str(root.parent) not in str(raised.value)
    return str(raised.value)
