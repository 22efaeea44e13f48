"""The two kinds of picture that the CycleGAN learns from.

Both are instruments cut out by their masks and laid on random tissue in the same way, so that the instruments are the
only thing by which a discriminator can tell the domains apart.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from ml.datasets.images import read_image
from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.sim2real.backgrounds import Backgrounds
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.real import RealFrame, field_of
from ml.sim2real.sources import spread

SURE = 0.6  # errs towards a cut-out that is too small: a rim of tissue would be learned as part of the instrument
LEAST_COVER = 0.005
GLARE = 210  # mean grey level of a cut-out that shows only the lamp, as on a port just before the scope
ADAPTATION = 0.4  # how far a cut-out's light follows its new background's


def read_render(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    return read_image(sample.image), (sample.read_labels()["instrument"] == 1).astype(np.uint8)


def as_channels(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """What the networks take: RGB from -1 to 1, then the mask, each height by width."""
    return np.dstack([rgb / np.float32(127.5) - 1, mask]).astype(np.float32).transpose(2, 0, 1)


class Domains(Dataset[tuple[np.ndarray, np.ndarray]]):
    """Each pair depends only on the seed and its number, so a resumed run sees what it would have."""

    def __init__(
        self, renders: Sequence[Sample], frames: Sequence[RealFrame], size: tuple[int, int], recipe: GanRecipe
    ) -> None:
        self.recipe, self.size = recipe, size
        self.renders = spread(renders, recipe.images)
        self.reals = [frame for frame in frames if _shows_instrument(frame)]
        if not self.reals:
            raise BadInput(
                f"the model finds no instrument in any of the {len(frames)} real frames, so there is none to imitate"
            )
        self.backgrounds = Backgrounds(frames, *size)

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.recipe.seed, number])
        render = read_render(self.renders[rng.integers(len(self.renders))])
        frame = self.reals[rng.integers(len(self.reals))]
        return self._pasted(*render, rng), self._pasted(frame.rgb(), frame.instrument(SURE), rng)

    def _pasted(self, rgb: np.ndarray, mask: np.ndarray, rng: Generator) -> np.ndarray:
        crop = self.recipe.crop
        scale = max((self.size[0] * self.size[1] / mask.size) ** 0.5, crop / min(mask.shape))
        size = round(mask.shape[1] * scale), round(mask.shape[0] * scale)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        tissue = self.backgrounds.pick(rng)[0]
        own = cv2.mean(rgb[::4, ::4], field_of(rgb[::4, ::4]) & (1 - mask[::4, ::4]))
        gains = ((np.array(cv2.mean(tissue)) + 10) / (np.array(own) + 10))[:3] ** ADAPTATION

        inside = np.flatnonzero(mask)
        centre = np.unravel_index(rng.choice(inside) if len(inside) else 0, mask.shape) + rng.normal(0, crop / 6, 2)
        top, left = np.clip(centre - crop / 2, 0, np.subtract(mask.shape, crop)).astype(int)
        rgb, mask = (array[top : top + crop, left : left + crop] for array in (rgb, mask))
        top, left = rng.integers(np.subtract(tissue.shape[:2], crop) + 1)
        tissue = tissue[top : top + crop, left : left + crop]
        opacity = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)[..., None]
        pasted = as_channels(tissue + opacity * (np.minimum(rgb * gains, 255) - tissue), mask)
        return np.ascontiguousarray(pasted[..., :: rng.choice([1, -1])])


def _shows_instrument(frame: RealFrame) -> bool:
    mask = frame.instrument(SURE)
    return bool(mask.mean() > LEAST_COVER and np.mean(cv2.mean(frame.rgb(), mask)[:3]) < GLARE)
