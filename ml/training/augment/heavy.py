"""The strong augmentations that the sim-to-real paper uses for its segmentation network."""

import cv2
import numpy as np

from ml.noise import noise
from ml.training.augment.scene import Random, Scene, smooth


def _per_channel(rng: Random, low: float, high: float) -> np.ndarray:
    """Return a random value for each channel or, half of the time, one for all three."""
    return rng.uniform(low, high, 3 if rng.random() < 0.5 else 1).astype(np.float32)


def invert_channel(scene: Scene, rng: Random) -> None:
    channel = rng.integers(3)
    scene.image[..., channel] = 1 - scene.image[..., channel]


def add(scene: Scene, rng: Random) -> None:
    """Add a random offset to the image's channels."""
    scene.image = np.clip(scene.image + _per_channel(rng, -50 / 255, 50 / 255), 0, 1)


def multiply(scene: Scene, rng: Random) -> None:
    """Multiply the image's channels by a random gain."""
    scene.image = np.clip(scene.image * _per_channel(rng, 0.25, 1.5), 0, 1)


def contrast(scene: Scene, rng: Random) -> None:
    scene.image = np.clip(0.5 + (scene.image - 0.5) * _per_channel(rng, 0.5, 1.5), 0, 1)


def salt_and_pepper(scene: Scene, rng: Random) -> None:
    hit = rng.random(scene.shape) < rng.uniform(0.005, 0.05)
    scene.image[hit] = rng.integers(2, size=(hit.sum(), 1))


def edge_blur(scene: Scene, rng: Random) -> None:
    """Blur the instruments' outlines, which are unnaturally sharp in a render."""
    sigma = rng.uniform(1, 2.5)
    near = smooth(scene.instrument, sigma)[..., None]
    scene.image += (smooth(scene.image, sigma) - scene.image) * np.minimum(8 * near * (1 - near), 1)


def black_squares(scene: Scene, rng: Random) -> None:
    """Hide random squares but keep their labels, so that the model learns to bridge occlusions."""
    for _ in range(rng.integers(1, 9)):
        side = max(1, round(min(scene.shape) * rng.uniform(0.03, 0.14)))
        top, left = rng.integers(np.subtract(scene.shape, side) + 1)
        scene.image[top : top + side, left : left + side] = 0


def elastic(scene: Scene, rng: Random) -> None:
    """Apply a random elastic deformation to the scene."""
    cell = min(scene.shape) * rng.uniform(0.1, 0.3)
    strength = cell * rng.uniform(0.02, 0.1)
    rows, columns = (axis + strength * noise(rng, scene.shape, cell) for axis in np.indices(scene.shape, np.float32))
    scene.image = cv2.remap(scene.image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    for name, label in scene.labels.items():
        scene.labels[name] = cv2.remap(label, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
