"""Tissue made from noise: liver, fat and bowel, with vessels, lit from the scope."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ml.noise import noise

# Linear RGB reflectances.
LIVER, BOWEL, FAT = (0.19, 0.034, 0.03), (0.66, 0.27, 0.23), (0.85, 0.44, 0.14)
VESSEL_ABSORPTION = np.array([0.35, 1.7, 1.4], np.float32)


@dataclass(frozen=True)
class Tissue:
    colour: np.ndarray  # height, width, linear RGB, already shaded
    sheen: np.ndarray  # height, width: the highlights of its wet surface
    relief: np.ndarray  # height, width: how far it stands towards the scope, in pixels


def random_tissue(rng: Generator, width: int, height: int) -> Tissue:
    shape, unit = (height, width), (width * height) ** 0.5
    down = np.linspace(-1, 1, height, dtype=np.float32)[:, None]
    mottle = noise(rng, shape, unit / 7, 5)
    colour = np.array(LIVER, np.float32) * np.exp(
        (0.1 * mottle + 0.035 * noise(rng, shape, unit / 120, 2))[..., None] * np.array([1, 1.4, 1.5], np.float32)
    )
    relief = unit * 0.075 * noise(rng, shape, unit / 1.8, 1) + unit * 0.004 * mottle

    bowel = (_lobules(rng, shape, unit / 3.6), 0.16, BOWEL, 0.55 * noise(rng, shape, unit / 1.5) + 1.1 * down + 0.35)
    lobules = 0.65 * _lobules(rng, shape, unit / 12) + 0.35 * _lobules(rng, shape, unit / 32)
    reach = 0.5 * noise(rng, shape, unit / 1.6, 2) + 0.9 * down + 0.25 * lobules - 0.4
    for bumps, bumpiness, reflectance, extent in (bowel, (lobules, 0.05, FAT, reach)):
        cover = np.clip(extent * unit / 9, 0, 1)
        dome = 1 - np.square(1 - np.clip(extent * 3, 0, 1))
        shadow = 1 - 0.85 * cv2.GaussianBlur(cover, (0, 0), unit / 40)
        flush = 0.08 * np.abs(noise(rng, shape, unit / 8, 5)) + 0.035 * noise(rng, shape, unit / 70, 3)
        flush += 1.3 * (1 - bumps) ** 2.5 + 0.42 * _vessels(rng, shape, unit) * np.clip(0.8 + 0.4 * mottle, 0.1, 1.3)
        organ = np.array(reflectance, np.float32) * np.exp(-flush[..., None] * VESSEL_ABSORPTION)
        colour = colour * (shadow * (1 - cover))[..., None] + organ * cover[..., None]
        relief += dome * (unit * (0.03 + bumpiness * bumps) + cv2.blur(relief, (int(unit / 4),) * 2) - relief)

    facing = _facing(cv2.GaussianBlur(relief, (0, 0), unit / 250))
    wet = _facing(relief + unit * 0.0011 * noise(rng, shape, unit / 70, 2) + unit * 0.12 * down)
    sheen = 1.6 * wet**350 * np.clip(noise(rng, shape, unit / 5) + 0.1, 0, 1) + 0.018 * wet**25
    return Tissue(colour * (0.14 + 0.86 * facing**2)[..., None], sheen, relief)


def under_scope(colour: np.ndarray, sheen: np.ndarray) -> np.ndarray:
    """uint8 RGB, darker away from the middle of the lamp's beam."""
    height, width = sheen.shape
    down, across = np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)
    beam = 1.3 / (1 + 1.0 * across**2 + 0.6 * down**2)
    return cv2.convertScaleAbs(cv2.pow((colour + sheen[..., None]) * beam[..., None], 1 / 2.2), alpha=255)


class MadeUpBackgrounds:
    """For when there are no real frames."""

    def __init__(self, width: int, height: int) -> None:
        self.size = (width, height)

    def pick(self, rng: Generator) -> tuple[np.ndarray, float]:
        tissue = random_tissue(rng, *self.size)
        return under_scope(tissue.colour, tissue.sheen), 1.0


def _facing(relief: np.ndarray) -> np.ndarray:
    down, across = np.gradient(relief)
    return 1 / np.sqrt(1 + down**2 + across**2)


def _lobules(rng: Generator, shape: tuple[int, int], size: float) -> np.ndarray:
    """Packed domes: 1 on top, towards 0 in the creases."""
    elsewhere = (rng.random(shape, np.float32) > 1 / size**2).astype(np.uint8)
    distance = cv2.distanceTransform(elsewhere, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return cv2.GaussianBlur(np.exp(-1.6 * np.square(np.minimum(distance / size, 3))), (0, 0), max(0.5, size / 14))


def _vessels(rng: Generator, shape: tuple[int, int], unit: float) -> np.ndarray:
    """Trees of ever thinner, wandering branches."""
    sheet = np.zeros(shape, np.uint8)
    branches = [(rng.random(2) * shape[::-1], rng.uniform(0, 2 * np.pi), rng.uniform(0.4, 1)) for _ in range(36)]
    while branches:
        start, heading, calibre = branches.pop()
        headings = heading + np.cumsum(rng.normal(0, 0.33, 12))
        path = (
            start
            + np.cumsum(np.stack([np.cos(headings), np.sin(headings)], axis=1), axis=0) * unit * 0.013 * calibre**0.5
        )
        line = np.vstack([start, path]).round().astype(np.int32)
        cv2.polylines(sheet, [line], False, 70 + 185 * calibre, max(1, round(calibre * unit / 330)), cv2.LINE_AA)
        if calibre > 0.25:
            branches += [(path[-1], headings[-1] + turn, calibre * rng.uniform(0.5, 0.8)) for turn in (-0.5, 0.5)]
    return cv2.GaussianBlur(sheet.astype(np.float32) / 160, (0, 0), max(0.5, unit / 600))
