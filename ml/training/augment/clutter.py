"""Augmentations that add things of neither class: gauze, tubes, borders and burned-in text."""

import string

import cv2
import numpy as np

from ml.noise import noise
from ml.training.augment.scene import Random, Scene, blob, coordinates, log_uniform, rgb, smooth, walk


def gauze(scene: Scene, rng: Random) -> None:
    """Draw a piece of synthetic gauze on the scene."""
    along, across = coordinates(rng, scene.shape)
    folds, pitch = noise(rng, scene.shape, 22, 2), rng.uniform(1, 2.2)
    weave = np.sin(along * pitch + 3 * folds) + np.sin(across * pitch - 3 * folds)
    shade = (0.3 + 0.7 * scene.light()) * (1 + 0.1 * folds + rng.uniform(0.01, 0.08) * weave)
    damp = np.clip(rng.uniform(-0.1, 0.35) + 0.15 * noise(rng, scene.shape, 40), 0, 0.5)
    cloth = shade[..., None] * (1 - damp[..., None] * rgb(0, 1, rng.uniform(0.9, 1.4)))
    opacity = np.clip(blob(rng, scene.shape, rng.uniform(18, 55)) * 20, 0, 1)
    scene.cover(cloth, opacity * (1 - smooth(scene.instrument, 0.7)))


def tubes(scene: Scene, rng: Random) -> None:
    """Draw drains, slings or threads. They resemble a shaft, except that they bend."""
    radius, drawn = log_uniform(rng, 0.7, 9), np.zeros(scene.shape, np.uint8)
    for _ in range(rng.integers(1, 3)):
        bend = rng.choice([-1, 1]) * log_uniform(rng, 0.003 * radius, 0.12)  # a thick, straight one would be a shaft
        headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(bend, 0.015, 40))
        line = walk(np.zeros(2), headings, 12)
        line += rng.integers(scene.shape[::-1]) - line[20]
        cv2.polylines(drawn, [line], False, 1, round(2 * radius))
    depth = np.clip(cv2.distanceTransform(drawn, cv2.DIST_L2, 3) / radius, 0, 1)
    roundness = 1 - rng.uniform(0.1, 0.6) * (1 - smooth(depth, 0.8)) ** 2
    white, blue, yellow = rgb(1, 0.87, 0.9), rgb(0.45, 0.45, 0.85), rgb(1, 0.8, 0.3)
    colour = [white, blue, yellow][rng.choice(3, p=[0.7, 0.2, 0.1])] * rng.uniform(0.8, 1.7)
    lit = (0.3 + 0.7 * scene.light()) * roundness
    opacity = smooth(drawn, 0.7) * rng.uniform(0.72, 1) * (1 - smooth(scene.instrument, 0.7))
    scene.cover(lit[..., None] * colour, opacity)


def borders_and_text(scene: Scene, rng: Random) -> None:
    height, width = scene.shape
    if rng.random() < 0.5:
        scene.cover(rng.uniform(0, 0.12), _border(scene.shape, rng))
    for _ in range(rng.integers(0, 4)):
        x, y, size = int(rng.integers(-20, width - 20)), int(rng.integers(4, height)), int(rng.integers(6, 16))
        if rng.random() < 0.5:
            panel = np.zeros(scene.shape, np.float32)
            right, bottom = x + int(rng.integers(25, 220)), y + int(log_uniform(rng, 3, 30))
            panel[max(y - size - 2, 0) : bottom, max(x - 3, 0) : max(right, 0)] = rng.uniform(0.72, 1)
            slate = rng.uniform(0, 0.45) + rng.uniform(0, [0.05, 0.15, 0.3])
            alarm = rng.uniform([0.6, 0, 0], [1, 0.15, 0.15])
            scene.cover((alarm if rng.random() < 0.25 else slate).astype(np.float32), panel)
        words = "".join(rng.choice(list(string.ascii_letters + string.digits + "   ::"), rng.integers(3, 18)))
        letters = np.zeros(scene.shape, np.uint8)
        cv2.putText(letters, words, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size / 28, 255, 1, cv2.LINE_AA)
        if rng.random() < 0.3:
            cv2.circle(letters, (x + int(rng.integers(40)), y), size * 2 // 3, 255, int(rng.choice([-1, 1])))
        scene.cover(rng.uniform(0.6, 1, 3).astype(np.float32), letters.astype(np.float32) / 255)


def _border(shape: tuple[int, int], rng: Random) -> np.ndarray:
    """Return the mask of a bar along one side, or of the rim of a round field of view."""
    if rng.random() < 0.5:
        radius = rng.uniform(0.5, 0.9) * max(shape)
        return np.clip((np.hypot(*coordinates(rng, shape, 0.2)) - radius) / rng.uniform(1, 8), 0, 1)
    bar = np.zeros(shape, np.float32)
    np.rot90(bar, int(rng.integers(4)))[: int(rng.uniform(0.03, 0.25) * min(shape))] = 1
    return bar
