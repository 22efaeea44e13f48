"""Shows instruments in other places and other finishes than they were filmed in."""

import numpy as np

from ml.datasets.sample import IGNORE
from ml.training.augment.scene import Random, Scene, log_uniform, smooth

PORT = 0.35  # of the view. More is the wall of a port, which in other colours or places would pass for tissue


def paste_instruments(scene: Scene, donor: Scene, rng: Random) -> None:
    """Brings over the donor's instruments, and its black border too, so that they still enter from an edge."""
    mask = donor.instrument
    if not 0 < mask.mean() < PORT:
        return
    scene.cast_shadow(mask, rng)
    scene.cover(donor.image, np.clip(2 - 25 * smooth(donor.image[..., 0], 2), 0, 1) * ~mask)
    exposure = float(np.clip((scene.image.mean() + 0.05) / (donor.image.mean() + 0.05), 0.6, 1.5)) ** 0.5
    scene.image += (donor.image * exposure - scene.image) * smooth(mask, rng.uniform(0.5, 1.3))[..., None]
    scene.labels.setdefault("instrument", np.full(scene.shape, IGNORE, np.uint8))
    for name, label in scene.labels.items():
        label[mask] = name == "instrument"


def recolour_instruments(scene: Scene, rng: Random) -> None:
    """Makes them paler or darker and tints them, as other makers' are."""
    if not 0 < (mask := scene.instrument).mean() < PORT:
        return
    tint = np.exp(rng.normal(0, 0.1, 3)).astype(np.float32)
    if rng.random() < 0.6:  # lit by the tissue around, or mirroring it
        around = scene.image.mean((0, 1)) + 0.02
        tint *= (around / around.mean()) ** rng.uniform(0.3, 0.9)
    if rng.random() < 0.3:  # matt black, which shows little but its outline
        tint *= log_uniform(rng, 0.25, 0.7)
    _refinish(scene, mask, np.clip(scene.image, 1e-3, 1) ** log_uniform(rng, 0.5, 1.5) * tint)


def camouflage_instruments(scene: Scene, rng: Random) -> None:
    """Gives them nearly the colour of the tissue beside them, as a shaft has in a dark hollow or when it is wet."""
    if not 0 < (mask := scene.instrument).mean() < PORT:
        return

    def mean_nearby(where: np.ndarray) -> np.ndarray:
        weights = (where + np.float32(0.01))[..., None]
        return smooth(scene.image * weights, 20) / smooth(weights[..., 0], 20)[..., None] + 0.02

    likeness = (mean_nearby(~mask) * rng.uniform(0.45, 1) / mean_nearby(mask)) ** rng.uniform(0.4, 0.9)
    _refinish(scene, mask, scene.image * np.clip(likeness, 0.2, 3))


def _refinish(scene: Scene, mask: np.ndarray, finish: np.ndarray) -> None:
    """The new finish fades out just within the mask, so that no tissue takes it."""
    scene.image += (finish - scene.image) * np.clip(2 * smooth(mask, 1) - 1, 0, 1)[..., None]
