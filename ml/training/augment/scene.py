"""A training frame under augmentation, and the shapes and filters that augmentations share."""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.datasets.sample import IGNORE, Labels
from ml.noise import noise

Random = np.random.Generator


@dataclass
class Scene:
    image: np.ndarray  # float32 RGB, from 0 to 1
    labels: Labels
    inside: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.shape[0], self.image.shape[1]

    @property
    def instrument(self) -> np.ndarray:
        """The boolean instrument mask, which is empty if the frame has no instrument labels."""
        return self.labels["instrument"] == 1 if "instrument" in self.labels else np.zeros(self.shape, bool)

    def light(self) -> np.ndarray:
        """Estimate the illumination from the red channel, which both tissue and blood reflect."""
        return smooth(self.image[..., 0], 14)

    def cover(self, colour: np.ndarray | float, opacity: np.ndarray) -> None:
        """Blend in something that is neither instrument nor blood, and update the labels under it."""
        self.image += (colour - self.image) * opacity[..., None]
        for label in self.labels.values():
            label[(opacity > 0.2) & (label == 1)] = IGNORE
            label[opacity > 0.7] = 0

    def cast_shadow(self, mask: np.ndarray, rng: Random) -> None:
        shadow = np.roll(smooth(mask, rng.uniform(2, 7)), rng.integers(-8, 9, 2), axis=(0, 1))
        self.image *= 1 - rng.uniform(0, 0.55) * shadow[..., None]


def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    values = np.ascontiguousarray(values, np.float32)
    if sigma < 3:
        return cv2.GaussianBlur(values, (0, 0), sigma)
    side = int(sigma * 2.45) | 1  # two box filters are as good as a wide Gaussian, and far quicker
    return cv2.blur(cv2.blur(values, (side, side)), (side, side))


def coordinates(rng: Random, shape: tuple[int, int], margin: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's coordinates along and across a random axis through a random point."""
    y, x = (np.arange(side, dtype=np.float32) - rng.uniform(margin, 1 - margin) * side for side in shape)
    turn = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    return x[None] * cos + y[:, None] * sin, y[:, None] * cos - x[None] * sin


def blob(rng: Random, shape: tuple[int, int], radius: float) -> np.ndarray:
    """Return a map that is 1 at the centre of a random ragged patch, 0 at its edge and negative outside."""
    along, across = coordinates(rng, shape)
    stretch = rng.uniform(1, 1.9)
    distance = np.hypot(along / stretch, across * stretch) / radius
    return 1 - distance + rng.uniform(0.08, 0.35) * noise(rng, shape, radius, 3)


def walk(start: np.ndarray, headings: np.ndarray, stride: float) -> np.ndarray:
    """Return the integer points of a path that takes one stride along each heading."""
    steps = stride * np.c_[np.cos(headings), np.sin(headings)]
    return np.cumsum(np.vstack([start, steps]), axis=0).astype(np.int32)


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def rgb(*values: float) -> np.ndarray:
    return np.array(values, np.float32)
