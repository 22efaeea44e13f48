"""A CycleGAN's recipe."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ml.recipes import Recipes
from ml.segment.card import Strict
from ml.training.recipe import Rate, Share

Weight = Annotated[float, Field(ge=0, le=1000)]


class GeneratorSpec(Strict):
    width: int = Field(default=64, ge=4, le=128)  # channels at full resolution
    blocks: int = Field(default=9, ge=1, le=18)
    instance_norm: bool = True  # in the discriminators too
    # Speeds up training: the generator learns a residual from zero, and pretrained features help to judge it.
    from_identity: bool = False


class GanRecipe(Strict):
    name: str = Field(min_length=1, max_length=200)
    seed: int = Field(0, ge=0, lt=2**32)
    steps: int = Field(ge=1, le=10**7)
    images: int = Field(2000, ge=1)  # maximum number from each domain
    crop: int = Field(256, ge=64, le=1024, multiple_of=16)
    batch: int = Field(1, ge=1, le=64)
    generator_rate: Rate = 2e-4
    discriminator_rate: Rate = 2e-5
    decay_share: Share = 0  # of the steps, at the end, over which both rates fall to 0
    beta: float = Field(0.5, ge=0, lt=1)  # Adam's momentum
    pool: int = Field(50, ge=1, le=500)
    cycle_weight: Weight = 10
    identity_weight: Weight = 5
    hold_weight: Weight = 10  # of the loss that keeps a translation matched to its mask
    average: float = Field(0, ge=0, lt=1)  # decay of the generators' moving average, which is saved
    checks: int = Field(20, ge=1, le=1000)  # how often the sheet and the curves are written
    generator: GeneratorSpec = GeneratorSpec()
    discriminator_width: int = Field(64, ge=4, le=128)
    discriminator_levels: int = Field(3, ge=1, le=4)  # 3 gives patches of 70 pixels, 2 of 34


GAN_RECIPES = Recipes(GanRecipe, Path(__file__).parent / "recipes")
