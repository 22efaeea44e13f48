"""Validates the CycleGAN's inputs before any work starts."""

from collections.abc import Sequence

import numpy as np

from ml.datasets.images import image_size, read_image
from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.sim2real.backgrounds import MAX_UPSCALE
from ml.sim2real.gan.recipe import GanRecipe
from ml.sim2real.sources import Sources


def read_render(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    if (labels := sample.read_labels().get("instrument")) is None:
        raise BadInput(f"{sample.name}: this render has no instrument mask")
    return read_image(sample.image), (labels == 1).astype(np.uint8)


def check_renders(renders: Sequence[Sample]) -> None:
    if not renders:
        raise BadInput("there are no renders: make some with `trocar synth`")
    if real := next((sample for sample in renders if not sample.synthetic), None):
        raise BadInput(f"{real.name}: this is not a rendered frame. Give the renders that `trocar synth` made")
    read_render(renders[0])


def render_size(renders: Sequence[Sample]) -> tuple[int, int]:
    check_renders(renders)
    return image_size(renders[0].image, renders[0].name)


def check_domains(recipe: GanRecipe, size: tuple[int, int], sources: Sources) -> None:
    """Raise BadInput if the renders (of `size`; they need not exist yet) or the real frames are unusable."""
    if min(size) < recipe.crop:
        raise BadInput(
            f"the renders are too small: they are {size[0]}×{size[1]}, and the recipe {recipe.name} learns on crops of "
            f"{recipe.crop}×{recipe.crop}"
        )
    sources.check(*(max(recipe.crop, round(side / MAX_UPSCALE)) for side in size))
