"""Paints blood onto real tissue, with an exact mask, and paints things that only look like it.

Blood is a layer that absorbs light by its thickness (Beer–Lambert) and scatters back some red of its own. Tissue shows
through a film and vanishes under a pool.
"""

import cv2
import numpy as np

from ml.datasets.sample import IGNORE
from ml.noise import noise
from ml.training.augment.scene import Random, Scene, blob, coordinates, log_uniform, rgb, smooth, walk

FAINT = 0.3  # a thinner film is background; from here up to SHOWS_FROM it is ignored
# The tissue's green ÷ red, and the thickness from which blood shows on it: liver has little green left to lose.
SHOWS_FROM = (0.35, 0.55, 0.7), (1.3, 0.9, 0.75)
TOO_DARK = 0.06  # red level below which blood cannot be recognised


def paint_blood(scene: Scene, rng: Random) -> None:
    if "blood" not in scene.labels:
        return  # the frame would have positive pixels and no negative ones
    forms = [_pool_thickness, _film_thickness, _stream_thickness, _spots_thickness, _flood_thickness]
    chosen = rng.choice(len(forms), size=rng.integers(1, 3), p=[0.5, 0.24, 0.12, 0.06, 0.08])
    thickness = np.max([forms[n](scene, rng) for n in chosen], axis=0)
    instrument = scene.instrument
    smear = np.clip(noise(rng, scene.shape, 14, 2), 0, 1) * (rng.random() < 0.4)
    on_instrument = smooth(instrument, 0.7)
    thickness = np.minimum(thickness, 1.5) * smear * on_instrument + thickness * (1 - on_instrument)
    thickness *= np.clip(smooth(scene.image[..., 0], 1.5) * 20 - 1, 0, 1)  # not on the black border

    visible = thickness > np.interp(scene.image[..., 1] / (scene.image[..., 0] + 1e-3), *SHOWS_FROM)
    absorbed = rgb(rng.uniform(0.1, 0.4), 1, rng.uniform(0.8, 1.3))
    green = rng.uniform(0.03, 0.24)
    scattered = rng.uniform(0.3, 0.95) if rng.random() < 0.55 else rng.uniform(0.06, 0.3)  # old blood is dark
    body = rgb(1, green, np.clip(green + rng.uniform(-0.1, 0.1), 0.01, 1)) * scattered
    clots = np.clip(1 + max(rng.uniform(-0.15, 0.3), 0) * noise(rng, scene.shape, log_uniform(rng, 6, 60), 2), 0.3, 1.4)
    _add_layer(scene, thickness, absorbed, (np.maximum(scene.light(), 0.3) * clots)[..., None] * body, rng)

    label = scene.labels["blood"]
    label[(thickness > FAINT) & (label != 1)] = IGNORE
    label[visible & (scene.image[..., 0] > TOO_DARK)] = 1
    label[instrument] = 0


def paste_blood(scene: Scene, donor: Scene, rng: Random) -> None:
    """Paste the donor's real blood, or sometimes its tissue, so that a pasted edge alone does not signal blood."""
    if "blood" not in scene.labels or "blood" not in donor.labels:
        return
    theirs = donor.labels["blood"]
    patch = (smooth(theirs == 1, 3) > 0.15) & (theirs != 0)
    if rng.random() < 0.15:
        patch = patch[::-1, ::-1] & (theirs == 0) & ~donor.instrument & (donor.image[..., 0] > TOO_DARK)
    opacity = np.clip(smooth(patch, rng.uniform(1, 3)) * 1.3, 0, 1) * (1 - smooth(scene.instrument, 0.7))
    opacity *= np.clip(smooth(scene.image[..., 0], 1.5) * 20 - 1, 0, 1)
    exposure = np.clip(scene.light() / (float(donor.image[..., 0].mean()) + 0.1), 0.5, 1.3) ** 0.5
    scene.image += (donor.image * exposure[..., None] - scene.image) * opacity[..., None]
    label = scene.labels["blood"]
    label[(opacity > 0.3) & (label != theirs)] = IGNORE
    label[opacity > 0.7] = theirs[opacity > 0.7]


def darken_blood(scene: Scene, rng: Random) -> None:
    """Darken the labelled blood unevenly, since deep pools, venous blood and clots are nearly black."""
    if "blood" not in scene.labels:
        return
    depth = np.clip(0.7 + 0.4 * noise(rng, scene.shape, 90), 0, 1) * smooth(scene.labels["blood"] == 1, 1.5)
    matte = smooth(scene.image, 2)  # highlights lie on the surface, and stay bright
    darker = np.minimum(scene.image, matte) * (rng.uniform(0.3, 0.8) * depth)[..., None]
    scene.image -= darker


def paint_decoys(scene: Scene, rng: Random) -> None:
    """Paint char, bile, shadow, pale tissue or vessels, so that a painted edge alone does not signal blood."""
    light = scene.light()[..., None]
    if rng.random() < 0.3:
        thickness = _random_vessel_map(scene, rng)
        absorbed, body = rgb(0.3, 1, rng.uniform(0.5, 0.9)), light * rgb(0.6, 0.2, 0.3)
    else:
        forms = [_pool_thickness, _film_thickness, _spots_thickness, _stream_thickness]
        thickness, absorbed = forms[rng.integers(4)](scene, rng), rgb(1, 1, 1)
        char, bile, pallor = rgb(0.22, 0.16, 0.12), rgb(0.7, 0.55, 0.12), rgb(1.05, 0.85, 0.75)
        shadow = scene.image * log_uniform(rng, 0.05, 0.7)
        body = [light * char, light * bile, light * pallor, shadow][rng.choice(4, p=[0.2, 0.15, 0.15, 0.5])]
    thickness *= 1 - smooth(scene.instrument, 0.7)
    _add_layer(scene, thickness, absorbed, body, rng)
    if "blood" in scene.labels:
        scene.labels["blood"][(thickness > 1.5 * FAINT) & (scene.labels["blood"] == 1)] = IGNORE


def _add_layer(scene: Scene, thickness: np.ndarray, absorbed: np.ndarray, body: np.ndarray, rng: Random) -> None:
    """Add a wet layer of the given thickness. It keeps the tissue's highlights and adds some of its own."""
    white = np.ascontiguousarray(scene.image[..., 2])
    kept = np.clip((white - smooth(white, 4)) * 4 - 0.4, 0, 1) * (rng.random() < 0.7)
    sparkle = noise(rng, scene.shape, rng.uniform(2, 5)) + 0.8 * noise(rng, scene.shape, 30)
    glint = np.maximum(kept, np.clip((sparkle - rng.uniform(2, 5.5)) * 2, 0, 1)) * np.minimum(thickness, 1)
    passed = np.exp(thickness[..., None] * -absorbed)
    scene.image = body + (scene.image - body) * passed
    scene.image += (0.95 - scene.image) * glint[..., None]


def _hollows(scene: Scene, rng: Random) -> np.ndarray:
    """Return a map that is positive in folds and creases, where liquid collects."""
    red = scene.image[..., 0]
    around = smooth(red, rng.uniform(5, 16))
    return np.clip((around - smooth(red, 1.2)) / (around + 0.05), -0.5, 0.5)


def _pool_thickness(scene: Scene, rng: Random) -> np.ndarray:
    shape = blob(rng, scene.shape, log_uniform(rng, 12, 115)) + max(rng.uniform(-0.8, 2.5), 0) * _hollows(scene, rng)
    return np.clip(shape * log_uniform(rng, 2.5, 25), 0, rng.uniform(1.5, 8))


def _film_thickness(scene: Scene, rng: Random) -> np.ndarray:
    extent = np.clip(blob(rng, scene.shape, log_uniform(rng, 25, 110)) * rng.uniform(2, 7), 0, 1)
    mottle = rng.uniform(1, 5) * _hollows(scene, rng) + rng.uniform(0.1, 0.45) * noise(rng, scene.shape, 14, 2)
    return extent * np.maximum(1 + mottle, 0) * log_uniform(rng, 0.5, 1.2)


def _stream_thickness(scene: Scene, rng: Random) -> np.ndarray:
    along, across = coordinates(rng, scene.shape, 0.15)
    off_course = np.abs(across + 9 * noise(rng, scene.shape, 45, 2)) / log_uniform(rng, 3, 14)
    shape = 1 - off_course - (along / rng.uniform(30, 110)) ** 2 + 0.3 * noise(rng, scene.shape, 16)
    return np.clip((shape + _hollows(scene, rng)) * rng.uniform(2, 6), 0, 4)


def _spots_thickness(scene: Scene, rng: Random) -> np.ndarray:
    extent = np.minimum(blob(rng, scene.shape, rng.uniform(30, 100)), 0)
    return np.clip((noise(rng, scene.shape, rng.uniform(7, 20), 2) - rng.uniform(0.6, 1.4) + 2 * extent) * 5, 0, 4)


def _flood_thickness(scene: Scene, rng: Random) -> np.ndarray:
    islands = blob(rng, scene.shape, log_uniform(rng, 8, 60))
    return np.clip(-islands * rng.uniform(2, 10), 0, rng.uniform(3, 12))


def _random_vessel_map(scene: Scene, rng: Random) -> np.ndarray:
    tree = np.zeros(scene.shape, np.uint8)
    root = rng.uniform(0, scene.shape[::-1])
    branches = [(root, rng.uniform(0, 2 * np.pi), int(rng.integers(1, 5))) for _ in range(2)]
    while branches:
        start, heading, width = branches.pop()
        headings = heading + np.cumsum(rng.normal(0, 0.3, 12))
        path = walk(start, headings, 5)
        cv2.polylines(tree, [path], False, 255, width, cv2.LINE_AA)
        if width > 1:
            branches += [(path[n + 1], headings[n] + rng.normal(0, 0.8), width - 1) for n in (rng.integers(11), 11)]
    return smooth(tree, rng.uniform(0.6, 1.4)) * rng.uniform(0.3, 0.8) / 255
