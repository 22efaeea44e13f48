"""Geometric augmentation."""

import cv2
import numpy as np

from ml.datasets.sample import Labels
from ml.training.augment.scene import Random, Scene, log_uniform
from ml.training.recipe import Augment

OVERHANG = 0.08  # of the view, beyond the frame's edge, so that edges are seen nearly as often as the middle


def cut(
    image: np.ndarray, labels: Labels, whole: tuple[int, int], size: tuple[int, int], augment: Augment, rng: Random
) -> Scene:
    """Return a random flipped, rotated and zoomed crop of `size`, padded with black.

    `whole` is the frame's size at the network's input.
    """
    frame, view = np.array(image.shape[1::-1]), np.array(size)
    zoom = log_uniform(rng, *augment.zoom)
    signs = [-1 if rng.random() < share else 1 for share in (augment.flip, augment.upend)]
    turn = cv2.getRotationMatrix2D((0, 0), rng.triangular(-1, 0, 1) * augment.rotation, zoom)[:, :2]
    linear = turn @ np.diag(np.array(whole) / frame * signs)
    slack = np.abs(np.array(whole) * zoom - view) / 2
    slack += OVERHANG * view * (slack > 0)
    centre = (frame - 1) / 2 + rng.uniform(-slack, slack) * frame / whole / zoom
    matrix = np.c_[linear, (view - 1) / 2 - linear @ centre]
    return Scene(
        cv2.warpAffine(image, matrix, size).astype(np.float32) / 255,
        {name: cv2.warpAffine(label, matrix, size, flags=cv2.INTER_NEAREST) for name, label in labels.items()},
    )
