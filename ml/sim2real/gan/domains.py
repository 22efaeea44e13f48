"""The two kinds of picture that the CycleGAN learns from.

Both are instruments cut out by their masks and laid on random tissue in the same way, so that the instruments are the
only thing by which a discriminator can tell the domains apart.
"""

from bisect import bisect
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from ml.datasets.sample import Sample, spread
from ml.errors import BadInput
from ml.sim2real.backgrounds import Backgrounds
from ml.sim2real.gan.plan import read_render
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.real import RealFrame, well_lit
from ml.sim2real.stills import ROUND_SHARE, round_field

SURE = 0.6  # errs towards a cut-out that is too small: a rim of tissue would be learned as part of the instrument
LEAST_COVER = 0.005
GLARE = 210  # mean grey level of a cut-out that shows only the lamp, as on a port just before the scope
ALIKE = 0.3  # of the real frames, ranked by cover, on either side of a render
ADAPTATION = 0.4  # how far a cut-out's light follows its new background's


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
        shown = sorted((cover, n) for n, frame in enumerate(frames) if (cover := _cover(frame)) > LEAST_COVER)
        self.covers, self.reals = [cover for cover, _ in shown], [frames[n] for _, n in shown]
        if not self.reals:
            raise BadInput(
                f"the model finds no instrument in any of the {len(frames)} real frames, so there is none to imitate"
            )
        self.backgrounds = Backgrounds(frames, *size)

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.recipe.seed, number])
        render = read_render(self.renders[rng.integers(len(self.renders))])
        frame = self._like(render[1], rng)
        return self._pasted(*render, rng), self._pasted(frame.rgb(), frame.instrument(SURE), rng)

    def _like(self, mask: np.ndarray, rng: Generator) -> RealFrame:
        """A frame with about as much instrument in it, lest their size tell the domains apart."""
        rank, reach = bisect(self.covers, mask.mean()), ALIKE * len(self.reals)
        return self.reals[int(rng.uniform(max(0, rank - reach), min(len(self.reals), rank + reach)))]

    def _pasted(self, rgb: np.ndarray, mask: np.ndarray, rng: Generator) -> np.ndarray:
        crop = self.recipe.crop
        scale = max((self.size[0] * self.size[1] / mask.size) ** 0.5, crop / min(mask.shape))
        size = round(mask.shape[1] * scale), round(mask.shape[0] * scale)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        tissue = self.backgrounds.pick(rng)[0]
        own = cv2.mean(rgb[::4, ::4], well_lit(rgb[::4, ::4]) & (1 - mask[::4, ::4]))
        gains = ((np.array(cv2.mean(tissue)) + 10) / (np.array(own) + 10))[:3].astype(np.float32) ** ADAPTATION

        inside = np.flatnonzero(mask)
        centre = np.unravel_index(rng.choice(inside) if len(inside) else 0, mask.shape) + rng.normal(0, crop / 6, 2)
        top, left = np.clip(centre - crop / 2, 0, np.subtract(mask.shape, crop)).astype(int)
        # A generator that never saw a black border would paint on the renders'.
        field = round_field(rng, *size) if rng.random() < ROUND_SHARE else np.ones_like(mask)
        rgb, mask, field = (array[top : top + crop, left : left + crop] for array in (rgb, mask, field))
        top, left = rng.integers(np.subtract(tissue.shape[:2], crop) + 1)
        tissue = tissue[top : top + crop, left : left + crop]
        opacity = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.7)[..., None]
        pasted = (tissue + opacity * (np.minimum(rgb * gains, 255) - tissue)) * field[..., None]
        return np.ascontiguousarray(as_channels(pasted, (mask > 0) & (field >= 0.5))[..., :: rng.choice([1, -1])])


def _cover(frame: RealFrame) -> float:
    mask = frame.instrument(SURE)
    return float(mask.mean()) if np.mean(cv2.mean(frame.rgb(), mask)[:3]) < GLARE else 0
