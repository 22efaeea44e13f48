"""A few drawn frames, and a recipe small enough to train on them in a second."""

import cv2
import numpy as np

from ml.datasets.sample import Sample
from ml.training.recipe import Recipe


def drawn_samples(folder, classes=("instrument", "blood"), cases=("a", "b", "c"), split=None):
    folder.mkdir(parents=True, exist_ok=True)
    rng, samples = np.random.default_rng(0), []
    for case in cases:
        for number in range(3):
            x, y = (int(value) for value in rng.integers(16, 48, 2))
            blood = cv2.circle(np.zeros((64, 64), np.uint8), (x, y), 11, 1, -1)
            instrument = cv2.line(np.zeros((64, 64), np.uint8), (0, y), (40, x), 1, 9)
            blood[instrument > 0] = 0
            image = np.full((64, 64, 3), (210, 150, 120), np.uint8)
            image[blood > 0], image[instrument > 0] = (120, 10, 10), (90, 95, 100)
            cv2.imwrite(str(path := folder / f"{case}__{number}.png"), image[..., ::-1])
            labels = {name: mask for name, mask in (("instrument", instrument), ("blood", blood)) if name in classes}
            samples.append(Sample(path.name, path, labels.copy, case, split=split))
    return samples


def tiny_recipe(augment=None, network=None, **training):
    return Recipe(
        name="tiny",
        network=network or {"kind": "unet", "width": 4},
        input={"width": 64, "height": 64},
        training={"steps": 4, "batch": 2, "checks": 2} | training,
        augment=augment or {},
    )
