"""Tissue made from noise: liver, loops of bowel and fat, with vessels and fibres, lit from the scope."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ml.noise import noise

Shape = tuple[int, int]

SCENES = 24

# Linear RGB reflectances.
WALL, LIVER, BOWEL, FAT, FIBRE = np.array(
    [(0.4, 0.13, 0.13), (0.24, 0.058, 0.055), (0.7, 0.34, 0.29), (0.86, 0.5, 0.18), (0.78, 0.56, 0.52)], np.float32
)
BLOOD_ABSORPTION = np.array([0.3, 1.6, 1.25], np.float32)
SCATTERED = np.array([0.8, 1.2, 1.25], np.float32)  # red light travels furthest in tissue, so its shadows are red


@dataclass(frozen=True)
class Tissue:
    colour: np.ndarray  # height, width, linear RGB, already shaded
    sheen: np.ndarray  # height, width: the highlights of its wet surface
    relief: np.ndarray  # height, width: elevation towards the scope, in pixels


class Organ(NamedTuple):
    reflectance: np.ndarray
    extent: np.ndarray  # positive inside it, and larger further from its edge
    surface: np.ndarray  # elevation, relative to the image's size
    blood: np.ndarray  # amount of blood that the light passes through
    fibres: float


def random_tissue(rng: Generator, width: int, height: int) -> Tissue:
    shape, unit = (height, width), (width * height) ** 0.5
    colour, relief = np.tile(WALL, (*shape, 1)), unit * 0.04 * noise(rng, shape, unit / 3)
    vessels = _vessels(rng, shape, unit) * np.clip(0.7 + 0.4 * noise(rng, shape, unit / 6), 0.1, 1.3)
    flush, fibrous = 0.6 * vessels[:, ::-1], np.ones(shape, np.float32)
    for reflectance, extent, surface, blood, fibres in _organs(rng, vessels, unit):
        cover = np.clip(extent * unit / 12, 0, 1)
        colour += (reflectance - colour) * cover[..., None]
        flush += (blood - flush) * cover
        fibrous += (fibres - fibrous) * cover
        dome = np.sqrt(1 - np.square(1 - np.clip(extent * 3.5, 0, 1)))
        relief += (0.65 * _blur(relief, unit / 5) + unit * surface - relief) * dome
    strands = np.clip(_strands(rng, shape, unit) + 0.7 * noise(rng, shape, unit / 4) - 0.3, 0, 3) * fibrous
    colour += (FIBRE - colour) * (0.2 * strands)[..., None]
    flush += fibrous * (0.13 * np.abs(noise(rng, shape, unit / 9, 4)) + 0.06 * np.abs(_strands(rng, shape, unit)))
    colour *= np.exp(-(flush + 0.025 * noise(rng, shape, unit / 110, 2))[..., None] * BLOOD_ABSORPTION)
    relief += unit * 0.0012 * strands

    rows, columns = (axis + unit * 0.027 * noise(rng, shape, unit / 3, 2) for axis in np.indices(shape, np.float32))
    colour, relief = (cv2.remap(a, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT) for a in (colour, relief))
    return _shade_tissue(rng, colour, relief, unit)


def _organs(rng: Generator, vessels: np.ndarray, unit: float) -> Iterator[Organ]:
    """Yield random organs, from back to front."""
    shape = vessels.shape
    down, across = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in shape), indexing="ij")
    for x, y in rng.normal([(-0.7, 0.1), (0.7, 0), (0, 0.15), (0.5, 0.6)], 0.13).tolist():
        along, aside = across - x, down - y + 0.3 * noise(rng, shape, unit / 1.2) + rng.normal(0, 0.4) * (across - x)
        extent = 0.45 * (1 - np.hypot(along / 0.75, aside / 0.36))
        folds = 0.0022 * np.sin(34 * along + 2.2 * noise(rng, shape, unit / 5))
        tint = np.exp(rng.normal(0, 0.06) * BLOOD_ABSORPTION)
        blood = 0.55 * np.roll(vessels, rng.integers(shape[1]), axis=1) + np.exp(-9 * np.abs(extent)) / 2
        yield Organ(BOWEL * tint, extent, 0.11 + folds, blood, 1)
    mottle = noise(rng, shape, unit / 10, 4)
    extent = 0.2 * noise(rng, shape, unit / 1.3) - 0.9 * down + rng.normal(0, 0.25) * across - 0.38
    surface = 0.13 + 0.03 * noise(rng, shape, unit / 2) + 0.0006 * mottle
    yield Organ(LIVER, extent, surface, 0.09 * mottle, 0.04)
    large, small = _lobules(rng, shape, unit / 8), _lobules(rng, shape, unit / 36)
    extent = 0.3 * noise(rng, shape, unit / 1.8, 2) + 0.8 * down + 0.22 * large + 0.03 * small - 0.36
    surface = 0.085 + 0.05 * large + 0.009 * small + 0.02 * noise(rng, shape, unit / 3)
    blood = 0.7 * (1 - large) ** 3 + 0.25 * (1 - small) ** 2 + 0.4 * vessels[::-1] + np.exp(-14 * np.abs(extent)) / 2
    yield Organ(FAT, extent, surface, blood, 0.6)


def _shade_tissue(rng: Generator, colour: np.ndarray, relief: np.ndarray, unit: float) -> Tissue:
    shape = relief.shape
    sunk = sum(np.maximum(_blur(relief, unit / n) - relief, 0) * n**0.6 for n in (8, 40)) / unit
    light = (0.25 + 0.75 * _normal_z(_blur(relief, unit / 150)) ** 1.5) * np.exp(3 * (relief / unit - 0.17) - 3 * sunk)
    wet = _normal_z(cv2.GaussianBlur(relief, (0, 0), unit / 400) + unit * 0.00045 * noise(rng, shape, unit / 90, 2))
    sheen = 1.5 * wet**1100 * np.clip(noise(rng, shape, unit / 7), 0, 1) + 0.012 * wet**40
    return Tissue(colour * light[..., None] ** SCATTERED, sheen * light, relief)


def to_scope_image(colour: np.ndarray, sheen: np.ndarray) -> np.ndarray:
    """Return the tissue as uint8 RGB, with the lamp's vignetting and a camera's contrast."""
    height, width = sheen.shape
    down, across = np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)
    beam = 1.35 / (1 + 0.9 * across**2 + 0.45 * down**2)
    return cv2.convertScaleAbs(cv2.pow((colour + sheen[..., None]) * beam[..., None], 1 / 1.9), alpha=255)


class ProceduralBackgrounds:
    """Procedural backgrounds, for when there are no real frames. A few scenes are reused, as each is slow."""

    def __init__(self, width: int, height: int, seed: int) -> None:
        self.size, self.seed = (width, height), seed
        self._scenes: dict[int, np.ndarray] = {}

    def pick(self, rng: Generator) -> tuple[np.ndarray, float]:
        number = int(rng.integers(SCENES))
        if number not in self._scenes:
            tissue = random_tissue(np.random.default_rng([self.seed, number, 1]), *self.size)
            self._scenes[number] = to_scope_image(tissue.colour, tissue.sheen)
        zoom, size = rng.uniform(1, 1.6), np.array(self.size)
        view = cv2.getRotationMatrix2D(size * rng.random(2), rng.normal(0, 12), zoom)
        scene = self._scenes[number][:, :: rng.choice([1, -1])]
        return cv2.warpAffine(scene, view, self.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), zoom


def _blur(field: np.ndarray, width: float) -> np.ndarray:
    window = (int(width / 2) * 2 + 1,) * 2
    return cv2.blur(cv2.blur(field, window), window)


def _normal_z(relief: np.ndarray) -> np.ndarray:
    down, across = np.gradient(relief)
    return 1 / np.sqrt(1 + down**2 + across**2)


def _strands(rng: Generator, shape: Shape, unit: float) -> np.ndarray:
    """Return noise stretched along curved lines."""
    rows, columns = np.indices(shape, np.float32)
    columns += unit * 0.16 * noise(rng, shape, unit / 1.6) + rng.normal(0, 0.6) * rows
    return cv2.remap(noise(rng, shape, unit / 45, 3), columns, rows / 7, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def _lobules(rng: Generator, shape: Shape, size: float) -> np.ndarray:
    """Return a height map of packed domes: 1 on top, and near 0 in the creases."""
    elsewhere = (rng.random(shape, np.float32) > 1 / size**2).astype(np.uint8)
    distance = cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return _blur(np.exp(-1.6 * np.square(np.minimum(distance / size, 3))), size / 10)


def _vessels(rng: Generator, shape: Shape, unit: float) -> np.ndarray:
    """Return a texture of vessels that branch and become thinner."""
    sheet = np.zeros(shape, np.uint8)
    starts, headings = rng.random((70, 1, 2)) * shape[::-1], rng.uniform(0, 2 * np.pi, (70, 1))
    for calibre in (0.8, 0.5, 0.3, 0.18):
        headings = headings + np.cumsum(rng.normal(0, 0.33, (len(starts), 12)), axis=1)
        steps = np.dstack([np.cos(headings), np.sin(headings)]) * unit * 0.013 * calibre**0.5
        paths = np.hstack([starts, starts + np.cumsum(steps, axis=1)])
        thickness = max(1, round(calibre * unit / 300))
        cv2.polylines(sheet, list(paths.round().astype(np.int32)), False, 30 + 220 * calibre, thickness, cv2.LINE_AA)
        goes_on = rng.random(2 * len(paths)) < 0.8
        starts = np.tile(paths[:, -1:], (2, 1, 1))[goes_on]
        headings = np.vstack([headings[:, -1:] + turn for turn in (-0.5, 0.5)])[goes_on]
    return cv2.GaussianBlur(sheet.astype(np.float32) / 160, (0, 0), max(0.5, unit / 600))
