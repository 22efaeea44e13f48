"""Augmentations that imitate other scopes, lights, smoke and recorders."""

import cv2
import numpy as np

from ml.datasets.sample import IGNORE
from ml.noise import noise
from ml.training.augment.scene import Random, Scene, blob, coordinates, log_uniform, rgb, smooth

LUMA = np.array([0.299, 0.587, 0.114])
TO_YUV = np.array([LUMA, ([0, 0, 1] - LUMA) * 0.492, ([1, 0, 0] - LUMA) * 0.877])
BLACK = 0.03  # a red level with no colour left to see


def brightness_contrast(scene: Scene, rng: Random) -> None:
    gamma, black = log_uniform(rng, 0.68, 1.3), rng.uniform(-0.05, 0.05)
    scene.image = np.clip(scene.image - black, 1e-4, 1) ** gamma * log_uniform(rng, 0.8, 1.4) * max(gamma, 1)


def underexposure(scene: Scene, rng: Random) -> None:
    """Dim the image and deepen its shadows, as a scope's exposure control does near a bright object."""
    brightest = float(np.percentile(scene.image[::4, ::4, 0], 95)) + 0.05
    sunk = np.maximum(scene.image / brightest, 1e-4) ** rng.uniform(1, 1.8)
    scene.image = sunk * brightest * log_uniform(rng, 0.28, 1)
    if "blood" in scene.labels:
        scene.labels["blood"][(scene.image[..., 0] < BLACK) & (scene.labels["blood"] == 1)] = IGNORE


def colour_cast(scene: Scene, rng: Random) -> None:
    """Shift the hue, further towards amber than towards magenta, as different cameras do."""
    gains = np.exp(rng.normal(0, [0.05, 0.05, 0.1]))
    shift_hue(scene, rng.uniform(-12, 24), log_uniform(rng, 0.65, 1.45))
    scene.image *= gains.astype(np.float32)


def red_cast(scene: Scene, rng: Random) -> None:
    """Redden the tissue, as some cameras and animal tissue do. Blood stays redder than the tissue.

    Folds become reddest, since their light has been reflected by other tissue.
    """
    red = np.maximum(scene.image[..., :1], 1e-3)
    depth = rng.uniform(1, 1.9)
    shade = np.clip(1 - smooth(red[..., 0], 2) / np.percentile(red[::4, ::4], 80), 0, 1)
    powers = (depth + rng.uniform(0, 1.2) * shade[..., None]) ** rgb(0, 1, rng.uniform(0.15, 1))
    scene.image = np.clip(scene.image / red, 1e-3, 1.3) ** powers * red
    scene.image += rng.uniform(0, 0.7) * (scene.image - smooth(scene.image, 5))  # with the contrast that they add


def shift_hue(scene: Scene, degrees: float, saturation: float) -> None:
    chroma = np.eye(3)
    chroma[1:, 1:] = cv2.getRotationMatrix2D((0, 0), -degrees, saturation)[:, :2]
    scene.image = cv2.transform(scene.image, np.linalg.inv(TO_YUV) @ chroma @ TO_YUV)


def shading(scene: Scene, rng: Random) -> None:
    """Add a bright spot that falls off towards dark corners."""
    reach = np.hypot(*coordinates(rng, scene.shape)) / (rng.uniform(0.5, 1.2) * max(scene.shape))
    scene.image *= (rng.uniform(1, 1.6) / (1 + 1.5 * reach**2))[..., None]


def haze(scene: Scene, rng: Random) -> None:
    """Add smoke or lens mist. Distant, dark areas can become plain grey, which resembles steel."""
    density = rng.uniform(0.08, 0.5) * (1 + rng.uniform(0.1, 0.6) * noise(rng, scene.shape, rng.uniform(50, 160), 2))
    density = np.clip(density, 0, 0.9)
    if rng.random() < 0.5:  # or else it fills the border too
        density *= np.clip(smooth(scene.image[..., 0], 1) * 16 - 1, 0, 1)
    if rng.random() < 0.5:
        far = np.clip(blob(rng, scene.shape, rng.uniform(30, 80)) * log_uniform(rng, 2, 12), 0, rng.uniform(0.7, 0.95))
        scene.cover(0, far * (1 - smooth(scene.instrument, 0.7)))
    colour = rgb(1, rng.uniform(0.88, 1), rng.uniform(0.82, 1.08)) * rng.uniform(0.4, 0.9)
    scene.image += (colour - scene.image) * density[..., None]
    for label in scene.labels.values():
        label[(density > 0.7) & (label == 1)] = IGNORE


def plume(scene: Scene, rng: Random) -> None:
    """Add a translucent grey patch with a soft edge, like a puff of smoke."""
    density = np.clip(blob(rng, scene.shape, log_uniform(rng, 20, 90)) * rng.uniform(1, 3), 0, 1)
    density = smooth(density, rng.uniform(2, 6)) * rng.uniform(0.35, 0.75)
    colour = rgb(1, rng.uniform(0.85, 1.02), rng.uniform(0.85, 1.1)) * rng.uniform(0.35, 0.85)
    scene.image += (colour - scene.image) * density[..., None]


def veil(scene: Scene, rng: Random) -> None:
    """Blend the tissue's mean colour over the image, as a smeared lens does. Black shafts turn brown."""
    lit = np.clip(smooth(scene.image[..., 0], 1) * 16 - 1, 0, 1)
    glow = scene.image.mean((0, 1)) / max(float(lit.mean()), 0.2) * rgb(1, *[rng.uniform(0.75, 1)] * 2)
    scene.image += (glow - scene.image) * (rng.uniform(0.1, 0.45) * lit)[..., None]


def blur(scene: Scene, rng: Random) -> None:
    """Add defocus or motion blur. Heavy blur imitates tissue that touches the lens."""
    if scene.inside and not scene.instrument.any() and rng.random() < 0.45:
        scene.image = smooth(scene.image, log_uniform(rng, 4, 20))
        for label in scene.labels.values():
            label[label == 1] = IGNORE
        return
    if rng.random() < 0.6:
        scene.image = smooth(scene.image, log_uniform(rng, 0.5, 2.2))
        return
    scope_is_still = scene.instrument.any() and rng.random() < 0.5  # and only the instruments move, further
    reach = 8 if scope_is_still else 4
    dx, dy = (int(step) for step in rng.integers(-reach, reach + 1, 2))
    trail = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(trail, (reach - dx, reach - dy), (reach + dx, reach + dy), 1)
    trail /= trail.sum()
    moving = cv2.filter2D((scene.instrument | (not scope_is_still)).astype(np.float32), -1, trail)
    scene.image += (cv2.filter2D(scene.image, -1, trail) - scene.image) * np.minimum(4 * moving, 1)[..., None]


def compression(scene: Scene, rng: Random) -> None:
    """Add a recorder's sharpening, noise and JPEG artefacts."""
    image = scene.image + rng.uniform(0, 1.2) * (scene.image - smooth(scene.image, 1.2))
    image += rng.standard_normal((*scene.shape, 1), np.float32) * rng.uniform(0, 0.02)
    pixels = cv2.cvtColor((np.clip(image, 0, 1) * 255).astype(np.uint8), cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
    scene.image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.float32) / 255
