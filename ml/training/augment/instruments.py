"""Augmentations that move instruments to other frames and change their finish."""

import numpy as np

from ml.datasets.sample import IGNORE
from ml.training.augment.scene import Random, Scene, log_uniform, smooth

MAX_INSTRUMENT_SHARE = 0.35  # a larger mask is a port's wall, which looks like tissue if it is changed


def paste_instruments(scene: Scene, donor: Scene, rng: Random) -> None:
    """Paste the donor's instruments, with its black border so that they still enter from an edge."""
    mask = donor.instrument
    if not 0 < mask.mean() < MAX_INSTRUMENT_SHARE:
        return
    scene.cast_shadow(mask, rng)
    scene.cover(donor.image, np.clip(2 - 25 * smooth(donor.image[..., 0], 2), 0, 1) * ~mask)
    exposure = float(np.clip((scene.image.mean() + 0.05) / (donor.image.mean() + 0.05), 0.6, 1.5)) ** 0.5
    scene.image += (donor.image * exposure - scene.image) * smooth(mask, rng.uniform(0.5, 1.3))[..., None]
    scene.labels.setdefault("instrument", np.full(scene.shape, IGNORE, np.uint8))
    for name, label in scene.labels.items():
        label[mask] = name == "instrument"


def recolour_instruments(scene: Scene, rng: Random) -> None:
    """Lighten, darken or tint the instruments, to imitate those of other makers."""
    if not 0 < (mask := scene.instrument).mean() < MAX_INSTRUMENT_SHARE:
        return
    tint = np.exp(rng.normal(0, 0.1, 3)).astype(np.float32)
    if rng.random() < 0.6:  # lit by the tissue around, or mirroring it
        around = scene.image.mean((0, 1)) + 0.02
        tint *= (around / around.mean()) ** rng.uniform(0.3, 0.9)
    if rng.random() < 0.3:  # matt black, which shows little but its outline
        tint *= log_uniform(rng, 0.25, 0.7)
    _refinish(scene, mask, np.clip(scene.image, 1e-3, 1) ** log_uniform(rng, 0.5, 1.5) * tint)


def camouflage_instruments(scene: Scene, rng: Random) -> None:
    """Give the instruments nearly the colour of the nearby tissue, like a wet or shaded shaft."""
    if not 0 < (mask := scene.instrument).mean() < MAX_INSTRUMENT_SHARE:
        return

    def mean_nearby(where: np.ndarray) -> np.ndarray:
        weights = (where + np.float32(0.01))[..., None]
        return smooth(scene.image * weights, 20) / smooth(weights[..., 0], 20)[..., None] + 0.02

    likeness = (mean_nearby(~mask) * rng.uniform(0.45, 1) / mean_nearby(mask)) ** rng.uniform(0.4, 0.9)
    _refinish(scene, mask, scene.image * np.clip(likeness, 0.2, 3))


def _refinish(scene: Scene, mask: np.ndarray, finish: np.ndarray) -> None:
    """Blend `finish` into the mask, fading out inside its edge so that the tissue is unchanged."""
    scene.image += (finish - scene.image) * np.clip(2 * smooth(mask, 1) - 1, 0, 1)[..., None]
