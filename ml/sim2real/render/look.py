"""An instrument's appearance: materials, printed markings and soiling."""

import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.mesh import Surface

PRINT_LENGTH = 96  # how far up the shaft from the tip the print reaches
PRINT_SHAPE = (160, 6 * PRINT_LENGTH)  # around, along

# Colours are linear RGB reflectances.
PLASTICS = ((0.02, 0.08, 0.35), (0.02, 0.22, 0.12), (0.12, 0.04, 0.25), (0.03, 0.25, 0.32), (0.7, 0.7, 0.68))
INSULATIONS = ((0.62, 0.52, 0.33), (0.55, 0.45, 0.3), (0.5, 0.24, 0.04), (0.75, 0.72, 0.62), (0.03, 0.025, 0.02))


@dataclass(frozen=True)
class Look:
    finishes: np.ndarray  # red, green, blue, how metallic, shininess, gloss; by Surface
    markings: np.ndarray  # PRINT_SHAPE: the ink's cover, 0 to 1
    ink: float
    blood: float  # amount of blood smear, 0 to 1
    char: float  # how burnt its tip is
    wetness: float
    wear: float  # how scuffed it is, 0 to 1
    streakiness: float  # how much stains are stretched along the shaft
    blush: float  # how much of the tissue's colour it reflects
    grain_offset: tuple[int, int]


def random_look(rng: Generator, instrument: Instrument) -> Look:
    def grey(low: float, high: float, blue: float = 0.04) -> np.ndarray:
        return low * (high / low) ** rng.random() * (1 + np.array([-1, 0, 1]) * rng.normal(blue, 0.05))

    steel = (*grey(0.18, 0.75, -0.04), 1, rng.uniform(8, 40), rng.uniform(0.8, 2.5))
    if rng.random() < instrument.metal_shaft:
        shaft = (*grey(0.2, 0.6, 0), rng.uniform(0.6, 1), rng.uniform(4, 25), rng.uniform(0.5, 1.5))
    elif instrument.wristed:
        shaft = (*grey(0.006, 0.05) * rng.choice([1, 1, 3, 7]), 0, rng.uniform(3, 14), 0.01 + 0.12 * rng.random() ** 2)
    else:
        colour = rng.choice(PLASTICS) if rng.random() < 0.15 else grey(0.004, 0.1)
        shaft = (*colour, 0, rng.uniform(5, 50), 0.03 + 0.35 * rng.random() ** 2)
    insulation = rng.choice(INSULATIONS if instrument.wristed or rng.random() < 0.7 else PLASTICS)
    finishes = {
        Surface.SHAFT: shaft,
        Surface.STEEL: steel,
        Surface.JAW: (*np.multiply(steel[:3], rng.uniform(0.45, 1)), *steel[3:]),
        Surface.RECESS: (*grey(0.015, 0.07, -0.2), 0.6, 10, 0.5),
        Surface.INSULATION: (*insulation * rng.uniform(0.7, 1.1), 0, 20, 0.15),
        Surface.COVER: (*grey(0.13, 0.4, 0.1), 0, rng.uniform(8, 40), rng.uniform(0.06, 0.3)),
    }
    return Look(
        finishes=np.array([finishes[surface] for surface in Surface], np.float32).T.copy(),
        markings=_markings(rng, instrument),
        ink=0.03 if shaft[1] > 0.22 else rng.uniform(0.2, 0.7),
        blood=max(0.0, rng.uniform(-0.4, 1)),
        char=max(0.0, rng.uniform(-1, 1)),
        wetness=rng.random() ** 1.5,
        wear=rng.uniform(0.2, 1),
        streakiness=rng.uniform(1, 3),
        blush=0.9 * rng.random() ** 2,
        grain_offset=(int(rng.integers(1000)), int(rng.integers(1000))),
    )


def _markings(rng: Generator, instrument: Instrument) -> np.ndarray:
    """Return a texture with random lettering along the shaft, and depth rings."""
    around, along = PRINT_SHAPE
    sheet = np.zeros(PRINT_SHAPE, np.uint8)
    if rng.random() < (0.75 if instrument.wristed else 0.45):
        letters = list(string.ascii_uppercase + string.digits if rng.random() < 0.6 else string.ascii_lowercase)
        text = " ".join("".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(rng.integers(1, 4)))
        rows, start, scale = rng.integers(2, 4), int(rng.integers(0, along // 4)), rng.uniform(0.5, 1.0)
        for row in range(rows):
            origin = (start, int(32 + row * around // rows))
            cv2.putText(sheet, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, 2, cv2.LINE_AA)
    if not instrument.wristed and rng.random() < 0.25:
        sheet[:, np.arange(along) % (6 * rng.choice([5, 10, 20])) < rng.integers(3, 10)] = 255
    return sheet.astype(np.float32) / 255
