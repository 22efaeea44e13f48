"""Composites posed instruments over tissue, with the effects of a scope's optics."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.sim2real.render.instruments import Instrument
from ml.sim2real.render.pose import Camera, Pose, apply_pose
from ml.sim2real.render.raster import rasterise
from ml.sim2real.render.shade import Light, Look, shade

GAMMA = 2.2
TO_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)


@dataclass(frozen=True)
class Actor:
    instrument: Instrument
    look: Look
    pose: Pose
    motion_blur: tuple[float, float] = (0, 0)  # motion blur, in pixels
    buried: float = 0.0  # how much of its tip is hidden in the tissue


@dataclass(frozen=True)
class Optics:
    lamp: tuple[float, float, float] = (1, 1, 1)  # colour and strength, relative to the tissue's brightness
    falloff: float = 0.8
    softness: float = 0.6  # pixels of blur, in focus
    defocus: float = 1.5  # pixels of further blur, at half the tip's depth
    shadow: float = 0.45
    shadow_offset: tuple[float, float] = (0.01, 0.025)  # in image heights
    haze: float = 0.5  # how much of the tissue's haze also covers the instruments
    bloom: float = 0.5


def render_scene(
    tissue: np.ndarray, actors: Sequence[Actor], camera: Camera, optics: Optics
) -> tuple[np.ndarray, np.ndarray]:
    """Draw instruments over uint8 RGB tissue. Return the image and the mask of pixels at least half covered."""
    image = cv2.LUT(tissue, TO_LINEAR)
    surroundings = cv2.resize(image[::2, ::2], (32, 24), interpolation=cv2.INTER_AREA)
    brightness = 0.22 + 1.15 * float(np.percentile(surroundings[..., 0], 75))
    mean, darkest = surroundings.mean(axis=(0, 1)), surroundings.min(axis=(0, 1))
    lamp = brightness * _estimate_white(mean) * np.array(optics.lamp, np.float32)
    light = Light(lamp, optics.falloff, surroundings)
    haze = optics.haze * (0.35 * darkest + 0.65 * darkest.min()) + 0.012 * mean
    covered = np.zeros(tissue.shape[:2], np.float32)
    for actor in sorted(actors, key=lambda actor: -actor.pose.target[2]):
        layer, nearness = _render_layer(actor, camera, light, haze)
        cover = layer[..., 3].copy()
        covered += cover * (1 - covered)
        layer = _apply_blur(layer, nearness, actor, optics)
        behind = (1 - layer[..., 3]) * (1 - optics.shadow * _shadow(cover, optics))
        image = image * cv2.merge([behind] * 3) + cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    image += optics.bloom * _bloom(image)
    return cv2.convertScaleAbs(cv2.pow(np.clip(image, 1e-6, 1), 1 / GAMMA), alpha=255), covered >= 0.5


def _estimate_white(tissue: np.ndarray) -> np.ndarray:
    """Estimate the camera's white point. Tissue has slightly less blue than green, so purple means a colour cast."""
    cast = np.clip((tissue[2] + 0.005) / (0.8 * tissue[1] + 0.005), 0.9, 2)
    return cast ** np.array([0.2, -0.1, 0.4], np.float32)


def _bloom(image: np.ndarray) -> np.ndarray:
    """Return the bloom around overexposed pixels."""
    height, width, _ = image.shape
    excess = cv2.resize(np.maximum(image[::2, ::2], 1) - 1, (64, 48), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(excess, (0, 0), 1), (width, height))


def _render_layer(actor: Actor, camera: Camera, light: Light, haze: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Render one instrument as premultiplied RGBA, and its premultiplied nearness (tip depth ÷ pixel depth)."""
    mesh, pose, tip = actor.instrument.mesh, actor.pose, actor.instrument.tip
    corners, normals = apply_pose(actor.instrument, pose)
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

    channels = [plane(channel) for channel in np.minimum(colour + haze[:, None], 2.5)]
    cover, nearness = plane(1), plane(float(pose.target[2]) / fragments.depth)
    lit = _ambient_occlusion(nearness, cover, float(pose.target[2]), camera)
    return cv2.merge([*(channel * lit for channel in channels), cover]), nearness


def _ambient_occlusion(nearness: np.ndarray, cover: np.ndarray, depth: float, camera: Camera) -> np.ndarray:
    """Return a light factor that darkens pixels deeper than their neighbours."""
    window = (2 * max(1, round(1.2 * camera.focal / depth)) + 1,) * 2
    sunk = depth * (cv2.blur(nearness, window) / (cv2.blur(cover, window) + 1e-4) - nearness / (cover + 1e-4))
    return np.clip(1.35 - 0.6 * sunk, 0.35, 1)


def _apply_blur(layer: np.ndarray, nearness: np.ndarray, actor: Actor, optics: Optics) -> np.ndarray:
    sharp = cv2.GaussianBlur(layer, (0, 0), optics.softness)
    blurred = cv2.GaussianBlur(layer, (0, 0), optics.softness + optics.defocus)
    window = (2 * round(3 * (optics.softness + optics.defocus)) + 1,) * 2
    share = np.clip(cv2.blur(nearness, window) / (cv2.blur(layer[..., 3], window) + 1e-4) - 1, 0, 1)
    layer = cv2.blendLinear(sharp, blurred, 1 - share, share)
    if (half := round(max(map(abs, actor.motion_blur)) / 2)) == 0:
        return layer
    path = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    across, down = (round(distance / 2) for distance in actor.motion_blur)
    cv2.line(path, (half - across, half - down), (half + across, half + down), 1)
    return cv2.filter2D(layer, -1, path / path.sum())


def _shadow(cover: np.ndarray, optics: Optics) -> np.ndarray:
    """Return the instrument's soft shadow, which is offset only slightly because the lamp is beside the lens."""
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
