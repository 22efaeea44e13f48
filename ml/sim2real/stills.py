"""Renders one random labelled frame."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ml.sim2real.backgrounds import Backgrounds
from ml.sim2real.render.instruments import VARIANTS, Instrument, built_in_instrument
from ml.sim2real.render.pose import Camera, random_pose
from ml.sim2real.render.scene import Actor, Optics, render_scene
from ml.sim2real.render.shade import random_instrument_look
from ml.sim2real.render.tissue import ProceduralBackgrounds
from ml.sim2real.settings import Kind

# Sampling weight of each kind. The robotic kinds add up to half.
KIND_WEIGHTS: dict[Kind, float] = {
    "grasper": 5,
    "scissors": 1,
    "hook": 1.5,
    "suction": 2,
    "clip-applier": 1.5,
    "sealer": 3,
    "stapler": 1,
    "robotic-needle-driver": 3,
    "robotic-forceps": 8,
    "robotic-scissors": 4,
}
CUSTOM_WEIGHT = 10.0  # for each custom instrument
MIN_COVER, MAX_COVER = 0.004, 0.45
ROUND_SHARE = 0.2  # of the frames have a round field


def random_still(
    rng: Generator,
    tissues: Backgrounds | ProceduralBackgrounds,
    kinds: Sequence[Kind],
    custom: Sequence[Instrument] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Render a random frame, and return its uint8 RGB and its instrument mask."""
    tissue, enlarged = tissues.pick(rng)
    tissue = _jitter_colour(rng, tissue)
    height, width, _ = tissue.shape
    for _ in range(10):  # a custom mesh may be too thin or too bulky to ever fit
        camera = Camera(width, height, (width * height) ** 0.5 * rng.uniform(0.85, 1.35))
        actors = _random_actors(rng, kinds, custom, camera)
        rgb, mask = render_scene(tissue, actors, camera, _random_optics(rng, enlarged, height))
        if MIN_COVER < mask.mean() < MAX_COVER:
            break
    return _add_camera_effects(rng, rgb, mask)


def _random_actors(rng: Generator, kinds: Sequence[Kind], custom: Sequence[Instrument], camera: Camera) -> list[Actor]:
    """Return one to three random instruments, each with a random look and pose."""
    weights = np.array([KIND_WEIGHTS[kind] for kind in kinds] + [CUSTOM_WEIGHT] * len(custom))
    # The working ports are to the left and right of the scope; an assistant's may be anywhere.
    bearings = [*rng.permutation([rng.normal(0.25, 0.55), rng.normal(np.pi - 0.25, 0.55)]), rng.uniform(0, 2 * np.pi)]
    actors = []
    for bearing in bearings[: rng.choice([1, 2, 3], p=[0.3, 0.47, 0.23])]:
        choice = rng.choice(len(weights), p=weights / weights.sum())
        variant = int(rng.integers(VARIANTS))
        instrument = built_in_instrument(kinds[choice], variant) if choice < len(kinds) else custom[choice - len(kinds)]
        pose = random_pose(rng, instrument, camera, bearing if rng.random() < 0.8 else rng.uniform(0, 2 * np.pi))
        across, down = rng.normal(0, 0.018 * camera.height, 2) * (rng.random() < 0.25)
        buried = rng.uniform(2, 14) * (rng.random() < 0.25)
        actors.append(Actor(instrument, random_instrument_look(rng, instrument), pose, (across, down), buried))
    return actors


def _random_optics(rng: Generator, enlarged: float, height: int) -> Optics:
    red, green, blue = np.exp(rng.normal(0, 0.28) + rng.normal(0, [0.06, 0.03, 0.08]))
    return Optics(
        lamp=(red, green, blue),
        falloff=rng.uniform(0.3, 1.8),
        softness=rng.uniform(0.42, 0.62) * max(1.0, enlarged) ** 0.6,  # no sharper than the tissue
        defocus=height / 256 * (0.1 + 2 * rng.random() ** 2),
        shadow=rng.uniform(0.1, 0.65),
        shadow_offset=(rng.normal(0, 0.015), rng.normal(0.012, 0.018)),
        haze=rng.uniform(0.1, 0.9),
        bloom=rng.uniform(0.1, 1),
    )


def _jitter_colour(rng: Generator, tissue: np.ndarray) -> np.ndarray:
    """Apply a random exposure, contrast and colour balance."""
    gains = np.exp(rng.normal(0.05, 0.1) + rng.normal([0, 0.02, -0.05], [0.02, 0.05, 0.1]))
    levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.normal(0, 0.13)) * gains * 255
    return cv2.LUT(tissue, np.clip(levels, 0, 255).astype(np.uint8)[:, None])


def round_field(rng: Generator, width: int, height: int) -> np.ndarray:
    """Return a random circular field of view: 1 inside, and 0 in the black border."""
    rows, columns = np.ogrid[:height, :width]
    distance = np.hypot(rows - height * rng.normal(0.5, 0.03), columns - width * rng.normal(0.5, 0.03))
    return np.clip((max(width, height) * rng.uniform(0.42, 0.55) - distance) / 3 + 0.5, 0, 1).astype(np.float32)


def _add_camera_effects(rng: Generator, rgb: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply camera effects to the whole frame: a round field of view, sharpening and noise."""
    height, width = mask.shape
    image: np.ndarray = rgb.astype(np.float32)
    if rng.random() < ROUND_SHARE:
        field = round_field(rng, width, height)
        if (mask & (field >= 0.5)).mean() > MIN_COVER:
            image, mask = image * field[..., None], mask & (field >= 0.5)
    amount = rng.uniform(0, 0.9)
    image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1.2), -amount, 0)
    image = cv2.add(image, cv2.merge([rng.standard_normal((height, width), np.float32) * rng.uniform(0.3, 2.2)] * 3))
    return np.clip(image + 0.5, 0, 255).astype(np.uint8), mask
