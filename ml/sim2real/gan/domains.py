"""The CycleGAN's training data: rendered and real instruments.

Both are cut out by their masks and pasted on random tissue in the same way, so that a discriminator can distinguish the
domains only by the instruments.
"""

from bisect import bisect
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from ml.datasets.sample import Sample, sample_evenly
from ml.errors import BadInput
from ml.sim2real.backgrounds import Backgrounds, RealFrame, well_lit_mask
from ml.sim2real.gan.plan import read_render
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.stills import ROUND_SHARE, round_field

INSTRUMENT_THRESHOLD = 0.6  # prefers a cut-out that is too small, since a rim of tissue would be learned as instrument
MIN_COVER = 0.005
GLARE = 210  # mean grey level of a cut-out that shows only glare, such as a port just in front of the scope
MATCH_RANGE = 0.3  # share of the real frames, ranked by instrument area, on either side of a render
ADAPTATION = 0.4  # how strongly a cut-out's lighting is matched to its new background


def as_channels(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the network input, channels first: RGB scaled to -1..1, then the mask."""
    return np.dstack([rgb / np.float32(127.5) - 1, mask]).astype(np.float32).transpose(2, 0, 1)


class Domains(Dataset[tuple[np.ndarray, np.ndarray]]):
    """Pairs of rendered and real crops. A pair depends only on the seed and its index, so runs resume exactly."""

    def __init__(
        self, renders: Sequence[Sample], frames: Sequence[RealFrame], size: tuple[int, int], recipe: GanRecipe
    ) -> None:
        self.recipe, self.size = recipe, size
        self.renders = sample_evenly(renders, recipe.images)
        shown = sorted((cover, n) for n, frame in enumerate(frames) if (cover := _instrument_share(frame)) > MIN_COVER)
        self.covers, self.reals = [cover for cover, _ in shown], [frames[n] for _, n in shown]
        if not self.reals:
            raise BadInput(
                f"the model finds no instrument in any of the {len(frames)} real frames, so there is none to imitate"
            )
        self.backgrounds = Backgrounds(frames, *size)

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.recipe.seed, number])
        render = read_render(self.renders[rng.integers(len(self.renders))])
        frame = self._match_real_frame(render[1], rng)
        real = frame.rgb(), frame.instrument(INSTRUMENT_THRESHOLD)
        return self._paste_on_tissue(*render, rng), self._paste_on_tissue(*real, rng)

    def _match_real_frame(self, mask: np.ndarray, rng: Generator) -> RealFrame:
        """Return a real frame with a similar instrument area, so that size does not distinguish the domains."""
        rank, reach = bisect(self.covers, mask.mean()), MATCH_RANGE * len(self.reals)
        return self.reals[int(rng.uniform(max(0, rank - reach), min(len(self.reals), rank + reach)))]

    def _paste_on_tissue(self, rgb: np.ndarray, mask: np.ndarray, rng: Generator) -> np.ndarray:
        crop = self.recipe.crop
        scale = max((self.size[0] * self.size[1] / mask.size) ** 0.5, crop / min(mask.shape))
        size = round(mask.shape[1] * scale), round(mask.shape[0] * scale)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        mask = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        tissue = self.backgrounds.pick(rng)[0]
        own = cv2.mean(rgb[::4, ::4], well_lit_mask(rgb[::4, ::4]) & (1 - mask[::4, ::4]))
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


def _instrument_share(frame: RealFrame) -> float:
    mask = frame.instrument(INSTRUMENT_THRESHOLD)
    return float(mask.mean()) if np.mean(cv2.mean(frame.rgb(), mask)[:3]) < GLARE else 0
