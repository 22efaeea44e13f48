"""Draws a patient as an external camera sees one: skin, a face or a wound, among drapes and gloved hands.

These views share their colours with tissue and can hold real blood, so they are the hard cases for the inside head.
"""

import cv2
import numpy as np

from ml.noise import noise
from ml.training.augment.scene import Random, Scene, coordinates, log_uniform, rgb, smooth, walk

# Pale, pink, olive, brown and dark skin, and skin painted with iodine.
SKINS = (
    (0.92, 0.76, 0.66),
    (0.88, 0.64, 0.58),
    (0.8, 0.63, 0.42),
    (0.6, 0.4, 0.28),
    (0.34, 0.22, 0.17),
    (0.8, 0.53, 0.2),
)
DRAPES = (0.12, 0.4, 0.38), (0.2, 0.45, 0.3), (0.3, 0.52, 0.75), (0.15, 0.28, 0.55), (0.5, 0.7, 0.78), (0.8, 0.82, 0.82)
GLOVES = (0.9, 0.88, 0.84), (0.88, 0.8, 0.62), (0.82, 0.74, 0.7), (0.6, 0.45, 0.3), (0.35, 0.5, 0.85), (0.4, 0.7, 0.55)

Palette = tuple[tuple[float, float, float], ...]


def draw_patient(scene: Scene, rng: Random) -> np.ndarray:
    """Replace the scene's image, keeping part of its tissue as a wound in most views. Return the new blood label."""
    blood = scene.labels.get("blood", np.zeros(scene.shape, np.uint8))
    view = Scene(scene.image.copy(), {"blood": blood.copy()})
    kind = rng.random()
    if kind < 0.2:
        view.cover(
            _cloth_texture(view.shape, rng) if rng.random() < 0.6 else _skin_texture(view.shape, rng),
            np.ones(view.shape),
        )
        _draw_face(view, rng)
    elif kind < 0.32:  # an organ or a specimen, with no skin in view
        view.cover(
            _cloth_texture(view.shape, rng), np.clip(-30 * _oval(view.shape, rng, rng.uniform(0.25, 0.55)), 0, 1)
        )
    else:
        _wound(view, rng, rng.uniform(0.15, 0.5) if kind < 0.75 else rng.uniform(0.02, 0.1))
    if rng.random() < 0.75:
        _drapes(view, rng)
    for _ in range(rng.choice(3, p=[0.5, 0.3, 0.2])):
        _hand(view, rng)
    for _ in range(rng.choice(4, p=[0.5, 0.2, 0.2, 0.1])):
        _draw_cable(view, rng)
    scene.image = smooth(view.image, rng.uniform(0.4, 1))
    return view.labels["blood"]


def _pick(palette: Palette, rng: Random) -> np.ndarray:
    """Return a blend of two of the colours, mostly the first."""
    first, second = rng.choice(np.array(palette), 2)
    colour = first + (second - first) * rng.uniform(0, 0.4)
    return (colour * np.exp(rng.normal(0, 0.035, 3)) * rng.uniform(0.7, 1.12)).astype(np.float32)


def _oval(shape: tuple[int, int], rng: Random, size: float) -> np.ndarray:
    """Return a map that is 1 at an oval's centre and 0 at its edge. `size` is its radius over the view's height."""
    along, across = coordinates(rng, shape, 0.25)
    radius, stretch = size * min(shape), rng.uniform(1, 1.7)
    distance = np.hypot(along / stretch, across * stretch) / radius
    return 1 - distance + rng.uniform(0.02, 0.12) * noise(rng, shape, radius, 3)


def _skin_texture(shape: tuple[int, int], rng: Random) -> np.ndarray:
    along, across = coordinates(rng, shape, 0.2)
    curve = np.exp(-((along / rng.uniform(120, 500)) ** 2) - (across / rng.uniform(200, 700)) ** 2)
    folds = np.exp(-((noise(rng, shape, rng.uniform(90, 220)) / rng.uniform(0.04, 0.3)) ** 2))
    pores = noise(rng, shape, rng.uniform(1.5, 4))
    shade = curve * (1 - rng.uniform(0, 0.3) * folds) * (1 + rng.uniform(0.02, 0.14) * noise(rng, shape, 110, 2))
    shade *= 1 + rng.uniform(0.003, 0.035) * pores
    blotches = rng.uniform(0, 0.07) * noise(rng, shape, rng.uniform(25, 100), 3)
    image = shade[..., None] * _pick(SKINS, rng) * (1 + blotches[..., None] * rgb(0, 0.7, 1.5))
    sheen = np.clip(noise(rng, shape, 80) - 0.6, 0, 1.2) * (1 + 0.35 * pores) * max(rng.uniform(-0.1, 0.25), 0)
    if rng.random() < 0.25:  # the reflection of a scope's own light
        sheen += 0.6 * np.exp(-np.hypot(along, across) / rng.uniform(5, 25))
    marks = np.zeros(shape, np.uint8)
    for _ in range(int(log_uniform(rng, 1, 150)) - 1 if rng.random() < 0.5 else 0):  # hairs
        headings = rng.normal(1, 0.8) + np.cumsum(rng.normal(0, 0.4, 4))
        cv2.polylines(marks, [walk(rng.uniform(0, shape[::-1]), headings, 4)], False, 110, 1, cv2.LINE_AA)
    for _ in range(rng.integers(6)):  # moles
        cv2.circle(marks, rng.integers(shape[::-1]).tolist(), int(rng.integers(1, 4)), 130, -1)
    return (image + sheen[..., None]) * (1 - smooth(marks, 0.7)[..., None] / 255)


def _wound(view: Scene, rng: Random, size: float) -> None:
    """Cover the tissue with skin, except for an opening with a pale cut edge and creases that run out from it."""
    opening = _oval(view.shape, rng, size)
    outward = np.maximum(-opening, 0) * size * min(view.shape)  # pixels from the edge
    skin = _skin_texture(view.shape, rng)
    creases = np.clip(noise(rng, view.shape, rng.uniform(4, 10), 2) + rng.uniform(0, 1.2), 0, 2)
    stain = np.exp(-outward / log_uniform(rng, 3, 30)) * creases * rng.uniform(0, 0.7)
    skin *= np.exp(-stain[..., None] * rgb(0.45, 1, 1))
    edge = np.exp(-((outward / rng.uniform(1, 6)) ** 2))[..., None] * rng.uniform(0, 0.8)
    skin += (rgb(0.9, 0.7, 0.6) * rng.uniform(0.3, 1) - skin) * edge
    view.image *= rng.uniform(0.5, 1.2)
    view.cover(skin, np.clip(outward, 0, 1))


def _draw_face(view: Scene, rng: Random) -> None:
    along, across = coordinates(rng, view.shape, 0.35)
    radius = rng.uniform(0.3, 0.8) * min(view.shape)
    x, y = across / radius, along / radius

    def spot(at_x: float, at_y: float, width: float, height: float) -> np.ndarray:
        """Return a soft oval, mirrored about the face's midline."""
        return np.exp(-((((np.abs(x) - at_x) / width) ** 2 + ((y - at_y) / height) ** 2) ** 1.5))[..., None]

    outline, hair = np.hypot(x / 0.75, y), _pick(((0.1, 0.07, 0.05), (0.35, 0.22, 0.1), (0.6, 0.55, 0.45)), rng)
    face = _skin_texture(view.shape, rng) * np.clip(1.1 - 0.4 * outline**3, 0.3, 1.1)[..., None]
    face *= (
        1 - 0.3 * spot(0.3, -0.13, 0.22, 0.13) - 0.2 * spot(0.13, 0.15, 0.05, 0.2) - 0.6 * spot(0.07, 0.27, 0.05, 0.03)
    )
    face *= 1 - spot(0, 0.52, 0.25, 0.08) * rgb(0.1, 0.35, 0.3) - 0.5 * spot(0, 0.52, 0.25, 0.015)
    lid = rng.uniform(0.01, 0.055)
    face += (0.75 - face) * spot(0.3, -0.12, 0.12, lid)
    face += (hair - face) * np.maximum(spot(0.3, -0.12, 0.055, lid), 0.8 * spot(0.32, -0.3, 0.18, 0.03))
    strands = 1 + 0.25 * noise(rng, view.shape, 4, 2)[..., None]
    cap = hair * strands if rng.random() < 0.6 else _cloth_texture(view.shape, rng)
    view.cover(cap, np.clip((1.12 - np.hypot(x / 0.8, y + 0.15)) * 30, 0, 1))
    view.cover(face, np.clip(np.minimum(1 - outline, y + 0.65 - 0.4 * x**2) * 30, 0, 1))


def _cloth_texture(shape: tuple[int, int], rng: Random) -> np.ndarray:
    along, _ = coordinates(rng, shape)
    folds = np.abs(np.sin(along / rng.uniform(10, 60) + rng.uniform(0.3, 1.5) * noise(rng, shape, 80, 2)))
    shade = 0.9 + rng.uniform(0.05, 0.6) * (folds - 0.6) + 0.12 * noise(rng, shape, 100)
    shade += rng.uniform(0, 0.04) * noise(rng, shape, 2)
    cloth = shade[..., None] * _pick(DRAPES, rng) * rng.uniform(0.4, 1.1)
    if rng.random() < 0.2:  # glossy plastic
        cloth += 0.5 * np.clip(noise(rng, shape, 9, 2) + noise(rng, shape, 50) - 1.5, 0, 1)[..., None]
    return cloth


def _drapes(view: Scene, rng: Random) -> None:
    """Lay cloth along one to four sides."""
    height, width = view.shape
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij", sparse=True)
    sides = rng.permutation(4)[: rng.integers(1, 5)] * np.pi / 2 + rng.normal(0, 0.4)
    beyond = np.max([x * np.cos(side) + y * np.sin(side) - rng.uniform(0.35, 0.9) for side in sides], axis=0)
    covered = beyond + rng.uniform(0, 0.08) * noise(rng, view.shape, 70, 2) > 0
    view.cast_shadow(covered, rng)
    view.cover(_cloth_texture(view.shape, rng), smooth(covered, 0.8))


def _hand(view: Scene, rng: Random) -> None:
    """Draw a gloved or bare hand that reaches in from the edge."""
    size = np.array(view.shape[::-1])
    heading, finger = rng.uniform(0, 2 * np.pi), log_uniform(rng, 0.07, 0.22) * min(view.shape)
    ahead = np.array([np.cos(heading), np.sin(heading)])
    palm = size / 2 - ahead * (size * rng.uniform(0.25, 0.5) + finger)
    colour = _pick(GLOVES if rng.random() < 0.8 else SKINS, rng)
    parts = [(np.array([palm - ahead * size.max(), palm], np.int32), 3.6 * finger)]
    for place in rng.permutation([-1.5, -0.5, 0.5, 1.5])[: rng.integers(2, 5)]:
        headings = heading + place * rng.uniform(0, 0.25) + np.cumsum(rng.normal(0, 0.2, 3))
        parts.append((walk(palm + place * finger * ahead[::-1] * (-1, 1), headings, 1.6 * finger), finger))
    wrinkles = 1 + rng.uniform(0.01, 0.06) * noise(rng, view.shape, 16, 2)
    for line, width in parts:
        _draw_tube(view, line, width, colour * wrinkles[..., None], rng)


def _draw_cable(view: Scene, rng: Random) -> None:
    headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(rng.normal(0, 0.1), 0.03, 14))
    line = walk(rng.uniform(0, view.shape[::-1]), headings, 18)
    _draw_tube(view, line, log_uniform(rng, 2, 14), _pick(DRAPES, rng) * rng.uniform(0.8, 1.5), rng)


def _draw_tube(view: Scene, line: np.ndarray, width: float, colour: np.ndarray, rng: Random) -> None:
    mask = cv2.polylines(np.zeros(view.shape, np.uint8), [line], False, 1, max(round(width), 1))
    depth = np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 3) / (width / 2), 1)
    roundness = 1 - rng.uniform(0.15, 0.45) * (1 - depth) ** 2
    view.cover(roundness[..., None] * colour, smooth(mask, 0.8))
