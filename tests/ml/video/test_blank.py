import cv2
import numpy as np
import pytest

from ml.video.blank import has_picture
from tests.ml.video.drawn import textured


def flat(colour, noise=0):
    grain = np.random.default_rng(0).normal(0, noise, (224, 384, 1))
    return np.clip(grain + colour, 0, 255).astype(np.uint8)


def with_text(picture):
    return cv2.putText(picture, "NO SIGNAL", (120, 120), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)


def bars():
    colours = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1)]
    return cv2.resize(np.uint8([colours]) * 191, (384, 224), interpolation=cv2.INTER_NEAREST)


NO_PICTURE = {
    "black": flat((0, 0, 0)),
    "noisy black": flat((12, 12, 12), 3),
    "no signal": with_text(flat((0, 0, 0))),
    "blue screen": with_text(flat((0, 0, 200))),
    "green screen": flat((0, 135, 0)),
    "blown out": flat((255, 253, 250)),
    "colour bars": bars(),
}
PICTURE = {
    "tissue": textured(),
    "lens in blood": flat((18, 3, 4)),
    "bright blood": flat((200, 10, 10)),
    "dense smoke": flat((215, 215, 220), 1),
    "dark smoke": flat((40, 40, 42), 1),
    "fluorescence": textured((20, 190, 40)),
}


@pytest.mark.parametrize("name", NO_PICTURE | PICTURE)
def test_has_picture(name):
    assert has_picture((NO_PICTURE | PICTURE)[name]) == (name in PICTURE)


def test_only_the_field_counts():
    picture, field = flat((0, 0, 0)), np.zeros((224, 384), bool)
    picture[:, 100:300], field[:, 100:300] = 255, True
    assert not has_picture(picture, field)
