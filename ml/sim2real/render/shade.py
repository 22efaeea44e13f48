"""An instrument's materials, markings and soiling, and its shading. Colours are linear (channel, fragment)."""

import string
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from ml.noise import noise
from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.mesh import Surface
from ml.sim2real.render.raster import Fragments

PRINT_LENGTH = 96  # how far up the shaft from the tip the print reaches
PRINT_SHAPE = (160, 6 * PRINT_LENGTH)  # around, along

# Colours are linear RGB reflectances.
PLASTICS = ((0.02, 0.08, 0.35), (0.02, 0.22, 0.12), (0.12, 0.04, 0.25), (0.03, 0.25, 0.32), (0.7, 0.7, 0.68))
INSULATIONS = ((0.62, 0.52, 0.33), (0.55, 0.45, 0.3), (0.5, 0.24, 0.04), (0.75, 0.72, 0.62), (0.03, 0.025, 0.02))

GRAIN_SIZE = 512
GRAIN_PER_MM = 8
BLOOD_ABSORPTION = np.array([[0.9], [3.2], [3.6]], np.float32)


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


def random_instrument_look(rng: Generator, instrument: Instrument) -> Look:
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


@dataclass(frozen=True)
class Light:
    colour: np.ndarray  # of the lamp, at the depth of the tip
    falloff: float  # distance exponent; under 2, since scopes even out their brightness
    surroundings: np.ndarray  # a small blurred copy of the tissue: height, width, RGB


@cache
def _grain() -> np.ndarray:
    """Return noise textures: stains, two surface slopes, droplets, and scratches along the shaft."""
    rng, shape = np.random.default_rng(0), (GRAIN_SIZE, GRAIN_SIZE)
    fields = [noise(rng, shape, 48, 4), noise(rng, shape, 14, 2), noise(rng, shape, 14, 2), noise(rng, shape, 5, 2)]
    scratches = cv2.resize(noise(rng, (GRAIN_SIZE, GRAIN_SIZE // 16), 5, 2), shape)
    return np.stack([*fields, scratches]).reshape(4, -1)


def shade(
    fragments: Fragments, surfaces: np.ndarray, look: Look, light: Light, *, tip: float, axis: np.ndarray, reach: float
) -> np.ndarray:
    """Return each fragment's colour, from its normal and rest position. `reach` is the tip's distance."""
    normal, (x, y, z) = fragments.values[:3], fragments.values[3:]
    from_tip, around = tip - z, np.arctan2(y, x) / np.float32(2 * np.pi) + 0.5
    row = (around * (25 * GRAIN_PER_MM)).astype(np.int32) + look.grain_offset[0]
    column = ((from_tip + 0.5 * x) * GRAIN_PER_MM / look.streakiness).astype(np.int32) + look.grain_offset[1]
    stain, *slopes, droplets, scratches = _grain().take(row % GRAIN_SIZE * GRAIN_SIZE + column % GRAIN_SIZE, axis=1)
    finish = look.finishes.take(surfaces, axis=1)
    metal, shininess, gloss = finish[3:]
    scuffs = np.exp(look.wear * (0.13 * stain + 0.12 * scratches + 0.07 * droplets))
    colour = _add_markings(finish[:3], surfaces, from_tip, around, look) * scuffs
    gloss = gloss * np.exp(look.wear * (0.25 * scratches + 0.2 * droplets))
    film = _soiling(stain, droplets, from_tip, look)

    normal[:2] += np.stack(slopes) * (0.012 + 0.045 * metal * (surfaces != Surface.SHAFT))
    normal += axis.astype(np.float32)[:, None] * _wrinkles(z + 0.3 * x + 0.25 * stain) * (surfaces == Surface.COVER)
    normal /= np.sqrt(_dot(normal, normal)) + 1e-6
    length = np.sqrt(_dot(fragments.rays, fragments.rays))
    view = fragments.rays / length
    facing = np.clip(-_dot(normal, view), 1e-3, 1)
    lamp = np.minimum((reach / (fragments.depth * length)) ** light.falloff, 2.6) / length
    mirrored = _sample_environment(view + 2 * facing * normal, light)
    bounce = light.surroundings.mean(axis=(0, 1))[:, None]

    # Drawn tubes and brushed steel stretch a highlight along the shaft.
    along = axis.astype(np.float32) @ view
    streak = np.minimum(facing / np.sqrt(1.001 - along * along), 1)
    highlight = 0.45 * streak ** (3 * shininess) * facing + facing**shininess
    glints = look.wetness * 3 * streak**120 * np.clip(droplets + 0.6 * stain - 1.5, 0, 1)
    grazing = (1 - facing) ** 3
    direct = (light.colour[:, None] + look.blush * bounce) * lamp
    matte = colour * (direct * (0.15 + 0.85 * facing) + bounce * (0.7 - 0.6 * facing))
    polished = colour * (mirrored * 1.25 + direct * (0.16 * facing * facing + gloss * highlight))
    coat = direct * ((1 - metal) * gloss * highlight) + mirrored * (0.015 + 0.4 * grazing)
    return (matte + metal * (polished - matte) + coat) * film + direct * glints


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _wrinkles(z: np.ndarray) -> np.ndarray:
    """Return the slope of the folds that ring the wrist of a silicone cover."""
    return 0.4 * np.sin(1.3 * z) ** 3 / (1 + np.square(z / 6))


def _add_markings(
    colour: np.ndarray, surfaces: np.ndarray, from_tip: np.ndarray, around: np.ndarray, look: Look
) -> np.ndarray:
    """Return the colour with the shaft's markings and the jaws' teeth added."""
    rows, columns = PRINT_SHAPE
    row = (around * (rows - 1)).astype(np.int32)
    column = ((1 - from_tip / PRINT_LENGTH) * (columns - 1)).astype(np.int32)
    ink = look.markings.take(row * columns + column, mode="clip") * ((surfaces == Surface.SHAFT) & (column >= 0))
    gripping_side = np.clip(1 - np.abs(np.cos(2 * np.pi * around)), 0, 1)
    teeth = (surfaces == Surface.JAW) * (0.25 * np.sin(from_tip * 7)) * gripping_side
    return (colour + ink * (np.float32(look.ink) - colour)) * (1 + teeth)


def _soiling(stain: np.ndarray, droplets: np.ndarray, from_tip: np.ndarray, look: Look) -> np.ndarray:
    """Return the transmittance of blood and char, which collect near the tip."""
    near_tip = 1 / (1 + np.square(from_tip / 22))
    blood = np.clip(0.45 * stain + 0.12 * droplets + look.blood * (0.55 + 0.8 * near_tip) - 0.95, 0, 1.2)
    char = look.char * np.clip(1.2 - from_tip / 10 + 0.3 * stain, 0, 1)
    return np.exp(-BLOOD_ABSORPTION * (blood + 0.25 * char) - 1.3 * char)


def _sample_environment(direction: np.ndarray, light: Light) -> np.ndarray:
    """Return the colour reflected from each direction: lit tissue ahead, and dark abdominal wall behind."""
    height, width, _ = light.surroundings.shape
    row = ((0.5 + 0.49 * direction[1]) * height).astype(np.int32)
    column = ((0.5 + 0.49 * direction[0]) * width).astype(np.int32)
    colour = light.surroundings.reshape(-1, 3).T.take(row * width + column, axis=1, mode="clip")
    return colour * np.clip(0.7 + 0.65 * direction[2], 0.15, 1)
