"""Generates augmented examples. Each depends only on the seed and its index, so a resumed run sees the same ones."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from ml.datasets.sample import IGNORE
from ml.segment.card import Card
from ml.training.augment import blood, camera, clutter, geometry, heavy, instruments, outside
from ml.training.augment.scene import Random, Scene
from ml.training.frames import Frames
from ml.training.gridmask import random_grid
from ml.training.recipe import Recipe

OUTSIDE_SOURCE = "outside"  # frames from a source with this name are outside the body
MAX_COVERED_SHARE = 0.6
DONOR_DRAWS, POOL = 16, 0.02
MAX_CONSECUTIVE_DIFFERENCE = 12  # mean difference in grey levels between frames that count as consecutive

Augmentation = Callable[[Scene, Random], None]

# In the order in which they are applied. Each function has the name of its recipe key.
IN_THE_SCENE: tuple[Augmentation, ...] = (
    blood.darken_blood,
    clutter.gauze,
    clutter.tubes,
    blood.paint_decoys,
    blood.paint_blood,
)
# These would make skin pass for tissue, and teach that a red or smoky view can be outside.
INSIDE_ONLY: tuple[Augmentation, ...] = (camera.red_cast, camera.haze, camera.plume, camera.veil)
IN_THE_CAMERA: tuple[Augmentation, ...] = (
    camera.shading,
    camera.colour_cast,
    camera.underexposure,
    camera.brightness_contrast,
    camera.blur,
    clutter.borders_and_text,
    camera.compression,
    heavy.elastic,
    heavy.edge_blur,
    heavy.invert_channel,
    heavy.add,
    heavy.multiply,
    heavy.contrast,
    heavy.salt_and_pepper,
    heavy.black_squares,
)


class Example(NamedTuple):
    images: np.ndarray  # uint8: the frame and, for a second input, the one before it; height, width, 3
    labels: np.ndarray  # uint8: classes, height, width; all IGNORE where a class is unknown
    shown: np.ndarray  # float32: height, width; 0 where GridMask hides the image
    inside: float  # 1 or 0; NaN where the image could be from either side


class Examples(Dataset[Example]):
    def __init__(self, frames: Frames, shares: np.ndarray, recipe: Recipe, card: Card) -> None:
        self.frames, self.recipe, self.card = frames, recipe, card
        self.bounds = np.cumsum(shares)[:-1]
        self.size = recipe.training.crop or (card.input.width, card.input.height)

    def __getitem__(self, number: int) -> Example:
        rng = np.random.default_rng([self.recipe.seed, number])
        index, seed = self._random_index(rng), int(rng.integers(2**63))
        scene = self._scene(index, seed)
        images = [scene.image]
        if self.card.network.second_input:
            images.append(self._previous(index, seed, scene, rng))
        unknown = np.full(scene.shape, IGNORE, np.uint8)
        return Example(
            (np.clip(images, 0, 1) * 255 + 0.5).astype(np.uint8),
            np.stack([scene.labels.get(name, unknown) for name in self.card.classes]),
            self._random_gridmask(scene, rng),
            _inside_target(scene),
        )

    def _random_index(self, rng: Random) -> int:
        return int(np.searchsorted(self.bounds, rng.random(), side="right"))

    def _draw_with_blood(self, rng: Random) -> int:
        """Return the index of a frame with a pool of blood, if a few random draws find one."""
        for _ in range(DONOR_DRAWS):
            index = self._random_index(rng)
            if "blood" in (labels := self.frames[index][1]) and (labels["blood"][::4, ::4] == 1).mean() > POOL:
                break
        return index

    def _random_crop(self, index: int, rng: Random) -> Scene:
        image, labels = self.frames[index]
        whole = self.card.input.size_for(image.shape[1], image.shape[0]) if self.recipe.training.crop else self.size
        scene = geometry.cut(image, labels, whole, self.size, self.recipe.augment, rng)
        scene.inside = self.frames.samples[index].source != OUTSIDE_SOURCE
        return scene

    def _scene(self, index: int, seed: int) -> Scene:
        """Return an augmented frame. The same `seed` gives two frames the same augmentations."""
        augment, rng = self.recipe.augment, np.random.default_rng(seed)
        scene = self._random_crop(index, rng)

        def maybe(probability: float, change: Callable[[Random], None]) -> None:
            if rng.random() < probability:
                change(rng.spawn(1)[0])

        maybe(
            augment.paste_blood, lambda r: blood.paste_blood(scene, self._random_crop(self._draw_with_blood(r), r), r)
        )
        maybe(
            augment.paste_instruments,
            lambda r: instruments.paste_instruments(scene, self._random_crop(self._random_index(r), r), r),
        )
        maybe(augment.recolour_instruments, partial(instruments.recolour_instruments, scene))
        maybe(augment.camouflage_instruments, partial(instruments.camouflage_instruments, scene))
        maybe(augment.outside * scene.inside, partial(outside.move_outside, scene))
        for change in IN_THE_SCENE + (INSIDE_ONLY if scene.inside else ()):
            maybe(getattr(augment, change.__name__), partial(change, scene))
        maybe(augment.insets, lambda r: outside.add_inset(scene, self._outside_body_scene(r), r))
        for change in IN_THE_CAMERA:
            maybe(getattr(augment, change.__name__), partial(change, scene))
        return scene

    def _outside_body_scene(self, rng: Random) -> Scene:
        scene = self._random_crop(self._random_index(rng), rng)
        if scene.inside:
            outside.move_outside(scene, rng)
        return scene

    def _previous(self, index: int, seed: int, scene: Scene, rng: Random) -> np.ndarray:
        """Return the case's previous frame if it is similar enough, or else this frame slightly shifted."""
        samples = self.frames.samples
        if index and samples[index - 1].case == samples[index].case:
            before, now = self.frames[index - 1][0], self.frames[index][0]
            if before.shape == now.shape and cv2.absdiff(before, now).mean() < MAX_CONSECUTIVE_DIFFERENCE:
                return self._scene(index - 1, seed).image
        move = np.c_[np.eye(2), rng.normal(0, 0.01 * min(self.size), 2)]
        return cv2.warpAffine(scene.image, move, self.size, borderMode=cv2.BORDER_REPLICATE)

    def _random_gridmask(self, scene: Scene, rng: Random) -> np.ndarray:
        gridmask = self.recipe.augment.gridmask
        if gridmask is None or rng.random() >= gridmask.probability:
            return np.ones(scene.shape, np.float32)
        grid = random_grid(rng, *scene.shape, gridmask.r, gridmask.d)
        return np.maximum(grid, ~scene.instrument) if gridmask.instruments_only else grid


def _inside_target(scene: Scene) -> float:
    """Return 1 for inside and 0 for outside, or NaN if the image does not show which.

    An instrument or a port can fill the view on either side. A view filled with blood is never taught as outside.
    """
    flooded = "blood" in scene.labels and (scene.labels["blood"] != 0).mean() > MAX_COVERED_SHARE
    if scene.instrument.mean() > MAX_COVERED_SHARE or (flooded and not scene.inside):
        return np.nan
    return float(scene.inside)
