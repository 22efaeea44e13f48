"""Puts posed instruments in front of tissue, as a scope would see them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.look import Look
from ml.sim2real.render.pose import Camera, Pose, posed
from ml.sim2real.render.raster import rasterise
from ml.sim2real.render.shade import Light, shade

GAMMA = 2.2
TO_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True)
class Actor:
    instrument: Instrument
    look: Look
    pose: Pose
    smear: tuple[float, float] = (0, 0)  # pixels that it moves while the shutter is open
    buried: float = 0.0  # how much of its tip is hidden in the tissue


@dataclass(frozen=True)
class Optics:
    lamp: tuple[float, float, float] = (1, 1, 1)  # its colour and strength, against the tissue's brightness
    falloff: float = 0.8
    softness: float = 0.6  # pixels of blur, in focus
    defocus: float = 1.5  # pixels of further blur, at half the tip's depth
    shadow: float = 0.45
    shadow_offset: tuple[float, float] = (0.01, 0.025)  # in heights of the picture
    haze: float = 0.5  # how much of the tissue's veil also lies before the instruments
    bloom: float = 0.5


def draw(tissue: np.ndarray, actors: Sequence[Actor], camera: Camera, optics: Optics) -> tuple[np.ndarray, np.ndarray]:
    """Takes uint8 RGB. Returns it with the instruments, and the mask of the pixels that they cover by half or more."""
    picture = cv2.LUT(tissue, TO_LINEAR)
    surroundings = cv2.resize(picture[::2, ::2], (32, 24), interpolation=cv2.INTER_AREA)
    brightness = 0.22 + 1.15 * float(np.percentile(surroundings[..., 0], 75))
    mean, darkest = surroundings.mean(axis=(0, 1)), surroundings.min(axis=(0, 1))
    lamp = brightness * _white_of(mean) * np.array(optics.lamp, np.float32)
    light = Light(lamp, optics.falloff, surroundings)
    veil = optics.haze * (0.35 * darkest + 0.65 * darkest.min()) + 0.012 * mean
    covered = np.zeros(tissue.shape[:2], np.float32)
    for actor in sorted(actors, key=lambda actor: -actor.pose.target[2]):
        layer, nearness = _layer(actor, camera, light, veil)
        cover = layer[..., 3].copy()
        covered += cover * (1 - covered)
        layer = _through_lens(layer, nearness, actor, optics)
        behind = (1 - layer[..., 3]) * (1 - optics.shadow * _shadow(cover, optics))
        picture = picture * cv2.merge([behind] * 3) + cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    picture += optics.bloom * _glow(picture)
    return cv2.convertScaleAbs(cv2.pow(np.clip(picture, 1e-6, 1), 1 / GAMMA), alpha=255), covered >= 0.5


def _white_of(tissue: np.ndarray) -> np.ndarray:
    """How this camera shows white. Tissue is a little less blue than green, so purple tissue tells of a cast."""
    cast = np.clip((tissue[2] + 0.005) / (0.8 * tissue[1] + 0.005), 0.9, 2)
    return cast ** np.array([0.2, -0.1, 0.4], np.float32)


def _glow(picture: np.ndarray) -> np.ndarray:
    """The halo around what is too bright for the sensor."""
    height, width, _ = picture.shape
    excess = cv2.resize(np.maximum(picture[::2, ::2], 1) - 1, (64, 48), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(excess, (0, 0), 1), (width, height))


def _layer(actor: Actor, camera: Camera, light: Light, veil: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Premultiplied RGBA; and the tip's depth over each pixel's, premultiplied too."""
    mesh, pose, tip = actor.instrument.mesh, actor.pose, actor.instrument.tip
    corners, normals = posed(actor.instrument, pose)
    fragments = rasterise(corners, np.concatenate([normals, mesh.corners], axis=2), camera)
    reach = float(np.linalg.norm(pose.target))
    colour = shade(
        fragments, mesh.surfaces[fragments.triangles], actor.look, light, tip=tip, axis=pose.axis, reach=reach
    )
    x, y, z = fragments.values[3:]
    shown = (
        np.clip((tip - z - actor.buried + 0.5 * x + 0.4 * np.sin(2 * y)) * 2, 0, 1) if actor.buried else np.ones_like(z)
    )
    shown *= fragments.cover

    def plane(values: np.ndarray | float) -> np.ndarray:
        flat = np.zeros(camera.height * camera.width, np.float32)
        flat[fragments.pixels] = values * shown
        return flat.reshape(camera.height, camera.width)

    channels = [plane(channel) for channel in np.minimum(colour + veil[:, None], 2.5)]
    cover, nearness = plane(1), plane(float(pose.target[2]) / fragments.depth)
    lit = _out_of_crevices(nearness, cover, float(pose.target[2]), camera)
    return cv2.merge([*(channel * lit for channel in channels), cover]), nearness


def _out_of_crevices(nearness: np.ndarray, cover: np.ndarray, depth: float, camera: Camera) -> np.ndarray:
    """Less light reaches what lies deeper than its neighbours."""
    window = (2 * max(1, round(1.2 * camera.focal / depth)) + 1,) * 2
    sunk = depth * (cv2.blur(nearness, window) / (cv2.blur(cover, window) + 1e-4) - nearness / (cover + 1e-4))
    return np.clip(1.35 - 0.6 * sunk, 0.35, 1)


def _through_lens(layer: np.ndarray, nearness: np.ndarray, actor: Actor, optics: Optics) -> np.ndarray:
    sharp = cv2.GaussianBlur(layer, (0, 0), optics.softness)
    blurred = cv2.GaussianBlur(layer, (0, 0), optics.softness + optics.defocus)
    window = (2 * round(3 * (optics.softness + optics.defocus)) + 1,) * 2
    share = np.clip(cv2.blur(nearness, window) / (cv2.blur(layer[..., 3], window) + 1e-4) - 1, 0, 1)
    layer = cv2.blendLinear(sharp, blurred, 1 - share, share)
    if (half := round(max(map(abs, actor.smear)) / 2)) == 0:
        return layer
    path = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    across, down = (round(distance / 2) for distance in actor.smear)
    cv2.line(path, (half - across, half - down), (half + across, half + down), 1)
    return cv2.filter2D(layer, -1, path / path.sum())


def _shadow(cover: np.ndarray, optics: Optics) -> np.ndarray:
    """The lamp sits just beside the lens, so the shadow hugs the instrument."""
    height, width = cover.shape
    across, down = optics.shadow_offset
    moved = cv2.warpAffine(
        cover,
        np.array([[1, 0, across * height], [0, 1, down * height]]),
        (width, height),
        borderMode=cv2.BORDER_REPLICATE,
    )
    window = (height // 40 * 2 + 1,) * 2
    return cv2.blur(cv2.blur(moved, window), window)
