"""Augmentations that show the outside of a body: a patient, drapes, benches and rooms."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ml.noise import noise
from ml.training.augment.camera import shift_hue
from ml.training.augment.instruments import MAX_INSTRUMENT_SHARE
from ml.training.augment.patient import draw_patient
from ml.training.augment.scene import Random, Scene, blob, coordinates, log_uniform, rgb, smooth, walk

PATIENT_SHARE = 0.6  # of the views
MAX_INSET_SHARE = 0.25  # of a frame that still counts as inside


def move_outside(scene: Scene, rng: Random) -> None:
    """Replace the tissue with a view of a patient, a bench or a room. Instruments may stay."""
    instruments = np.clip(scene.image, 1e-3, 1) ** rng.uniform(1, 2) * log_uniform(rng, 0.3, 1)  # no tissue lights them
    instruments += rng.uniform() * (instruments.mean(axis=2, keepdims=True) - instruments)
    mask = scene.instrument & (rng.random() < 0.9) & (scene.instrument.mean() < MAX_INSTRUMENT_SHARE)
    blood = np.zeros(scene.shape, np.uint8)
    kind = rng.random()
    if kind < PATIENT_SHARE:
        blood = draw_patient(scene, rng) * ~mask
        scene.cast_shadow(mask, rng)
    elif kind < PATIENT_SHARE + 0.04:
        shift_hue(scene, rng.uniform(90, 240), rng.uniform(0.3, 1))  # wet and folded, but in no colour of tissue
    elif kind < PATIENT_SHARE + 0.24 and mask.any():
        scene.image = _bench(scene.shape, rng)
        scene.cast_shadow(mask, rng)
        if rng.random() < 0.6:
            instruments = _matt_black(instruments, mask, rng)
    else:
        scene.image = _cloth_texture(scene.shape, rng)
        _draw_random_objects(scene, rng)
    scene.image += (instruments - scene.image) * smooth(mask, 0.8)[..., None]
    scene.labels = {"instrument": mask.astype(np.uint8), "blood": blood}
    scene.inside = False


def add_inset(scene: Scene, room: Scene, rng: Random) -> None:
    """Show a room camera's view in a corner of the frame.

    A small inset leaves the frame inside, so that its tissue is still measured while the inset is redacted separately.
    """
    share = rng.uniform(0.04, 0.16) if rng.random() < 0.7 else rng.uniform(0.4, 0.7)
    height, width = (round(side * share**0.5) for side in scene.shape)
    top, left = (rng.choice([0, room_left]) for room_left in np.subtract(scene.shape, (height, width)))
    box = np.s_[top : top + height, left : left + width]
    scene.image[box] = cv2.resize(room.image, (width, height), interpolation=cv2.INTER_AREA)
    for label in scene.labels.values():
        label[box] = 0
    scene.inside = scene.inside and share < MAX_INSET_SHARE


def _matt_black(instruments: np.ndarray, mask: np.ndarray, rng: Random) -> np.ndarray:
    """Return the instruments as room light shows them: flat dark shafts, with shiny joints and jaws."""
    level = log_uniform(rng, 0.05, 0.3) * np.exp(rng.normal(0, 0.08, 3)).astype(np.float32)
    shading = (instruments / (instruments[mask].mean() + 0.01)) ** rng.uniform(0.05, 0.5)
    detail = smooth(np.abs(cv2.Laplacian(instruments[..., 1], -1)) * (smooth(mask, 1.5) > 0.95), 3)
    is_steel = np.clip(2 * detail / (np.percentile(detail[mask], rng.uniform(75, 99)) + 1e-4) - 1.5, 0, 1)[..., None]
    return level * shading * (1 - is_steel) + instruments * is_steel


def _random_cloth_colour(rng: Random) -> np.ndarray:
    drape, teal, white, anything = rgb(0.3, 0.5, 0.75), rgb(0.25, 0.55, 0.52), rgb(0.8, 0.8, 0.8), rng.uniform(0, 1, 3)
    colour = [drape, teal, white, anything][rng.integers(4)] * np.exp(rng.normal(0, 0.08, 3))
    if colour[0] > colour[1:].max():
        colour = np.roll(colour, 1)  # a plain red or amber view may well be tissue against the lens
    return (colour * log_uniform(rng, 0.12, 1.3)).astype(np.float32)


def _cloth_texture(shape: tuple[int, int], rng: Random) -> np.ndarray:
    along, _ = coordinates(rng, shape)
    folds = np.abs(np.sin(along / rng.uniform(8, 50) + rng.uniform(0.3, 2) * noise(rng, shape, 70, 3)))
    shade = 0.85 + rng.uniform(0.1, 0.7) * (folds - 0.6) + 0.15 * noise(rng, shape, 120)
    sheen = np.clip(noise(rng, shape, 7, 2) + noise(rng, shape, 50) - rng.uniform(0.5, 4.5), 0, 1) * rng.uniform(0.3, 1)
    return shade[..., None] * _random_cloth_colour(rng) + sheen[..., None]


def _bench(shape: tuple[int, int], rng: Random) -> np.ndarray:
    """Draw pale boards on a dark table, with tape, print and threads, in the same greys as an instrument."""
    height, width = shape
    image = np.full((*shape, 3), log_uniform(rng, 0.02, 0.3), np.float32)
    for _ in range(rng.integers(8)):  # clamps and stands, as dark as a shaft
        thing = _box(rng, rng.uniform(0, (width, height)), rng.uniform(12, 110) * rng.uniform(0.7, 1.4, 2))
        cv2.fillConvexPoly(image, thing, (log_uniform(rng, 0.02, 0.3) * np.exp(rng.normal(0, 0.25, 3))).tolist())
    for _ in range(rng.integers(1, 3)):
        board = _box(rng, rng.uniform(0.1, 0.9, 2) * (width, height), rng.uniform(0.45, 1.2, 2) * width)
        cv2.fillConvexPoly(image, board, (log_uniform(rng, 0.25, 0.95) * np.exp(rng.normal(0, 0.05, 3))).tolist())
    for _ in range(rng.integers(3)):
        tape = _box(rng, rng.uniform(0, (width, height)), rng.uniform((6, 40), (30, 200)))
        cv2.fillConvexPoly(image, tape, rng.permutation(rng.uniform((0.4, 0.1, 0), (0.8, 0.7, 0.2))).tolist())
    ink = _random_word_mask(shape, rng, rng.uniform(0, (width, height)), rng.uniform(0.4, 1.4))
    for _ in range(rng.integers(4)):
        headings = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(rng.normal(0, 0.1), 0.1, 30))
        cv2.polylines(ink, [walk(rng.uniform(0, (width, height)), headings, 6)], False, 255, int(rng.integers(1, 3)))
    image[ink > 127] = rng.uniform(0, 0.2, 3)
    light = np.clip(rng.uniform(0.5, 1) + 0.15 * noise(rng, shape, 120) + 0.01 * noise(rng, shape, 4), 0.1, 1.2)
    return smooth(image * light[..., None], rng.uniform(0.5, 1.3))


def _box(rng: Random, centre: ArrayLike, size: ArrayLike) -> np.ndarray:
    """Return the corners of a rectangle at a random angle."""
    box = np.asarray(centre).tolist(), np.asarray(size).tolist(), rng.uniform(0, 180)
    return cv2.boxPoints(box).astype(np.int32)


def _random_word_mask(shape: tuple[int, int], rng: Random, place: ArrayLike, scale: float) -> np.ndarray:
    word = "".join(map(chr, rng.integers(65, 91, 6)))
    x, y = np.asarray(place, int).tolist()
    return cv2.putText(np.zeros(shape, np.uint8), word, (x - 30, y), cv2.FONT_HERSHEY_DUPLEX, scale, 255, 2)


def _draw_random_objects(scene: Scene, rng: Random) -> None:
    height, width = scene.shape
    if rng.random() < 0.5:  # a hand, or the skin around a port
        skin = rgb(1, rng.uniform(0.55, 0.8), rng.uniform(0.4, 0.65)) * log_uniform(rng, 0.15, 0.95)
        shape = blob(rng, scene.shape, rng.uniform(30, 80))
        scene.cover(np.clip(0.7 + 0.5 * shape, 0, 1.1)[..., None] * skin, np.clip(shape * 25, 0, 1))
    if rng.random() < 0.35:  # brightly lit plastic or paper, close to the lens
        radius = rng.uniform(35, 110)
        reach = np.hypot(*coordinates(rng, scene.shape)) / radius
        plastic = rng.uniform(0.8, 1.1) * rgb(1, rng.uniform(0.9, 1), rng.uniform(0.88, 1.05))
        scene.cover(plastic, np.clip((1 - reach) * radius, 0, 1))
        scene.cover(_random_cloth_colour(rng) * 0.5, np.clip((rng.uniform(0, 0.5) - reach) * radius, 0, 1))
    for _ in range(int(log_uniform(rng, 1, 16)) - 1):
        x, y, size = int(rng.integers(width)), int(rng.integers(height)), log_uniform(rng, 4, 70)
        colour = (_random_cloth_colour(rng) if size > 20 else rng.uniform(0, 1, 3)).tolist()
        kind = rng.integers(3)
        if kind == 0:
            cv2.circle(scene.image, (x, y), int(size), colour, -1)
        elif kind == 1:
            cv2.fillConvexPoly(scene.image, _box(rng, (x, y), (2 * size, size * rng.uniform(1, 3))), colour)
        else:
            scene.image[_random_word_mask(scene.shape, rng, (x, y), size / 50 + 0.3) > 127] = colour
    scene.image = smooth(scene.image, log_uniform(rng, 0.6, 2.9))
    if rng.random() < 0.3:  # a scope in the hand swings
        scene.image = cv2.blur(scene.image, rng.permutation([int(rng.integers(5, 25)), 2]).tolist())
