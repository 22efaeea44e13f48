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
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[top:bottom, left:right] = 1
    return mask


def corners(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


INSTRUMENT, BLOOD = area(*BOXES["instrument"]), area(*BOXES["blood"])
BOTH = {"instrument": INSTRUMENT, "blood": BLOOD}


def scene(seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (HEIGHT // 2, WIDTH // 2, 3), np.uint8)
    return np.asarray(Image.fromarray(noise).resize((WIDTH, HEIGHT)))


def coloured(instrument, blood):
    return INSTRUMENT[..., None] * np.uint8(instrument) + BLOOD[..., None] * np.uint8(blood)


def write(root, files):
    """Each value is pixels, a picture, text, bytes or JSON. None is a frame of its own."""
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
    """The samples, each with its labels."""
    with open_dataset(root, DatasetOptions(**options)) as dataset:
        return [(sample, sample.read_labels()) for sample in dataset]


def places(root, **options):
    return [(sample.case, sample.split) for sample, _ in read(root, **options)]


def check(root, **options):
    with open_dataset(root, DatasetOptions(**options)) as dataset:
        return check_dataset(dataset)


def assert_labels(root, *expected, **options):
    np.testing.assert_equal([labels for _, labels in read(root, **options)], list(expected))


def refusal(root, **options):
    with pytest.raises(BadInput) as raised:
        check(root, **options)
    assert str(root.parent) not in str(raised.value)
    return str(raised.value)
