"""The settings of a training run. Importing this module does not load torch."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ml.classes import CLASSES, ClassName
from ml.errors import BadInput
from ml.recipes import Recipes
from ml.segment.card import Card, Classes, InputSpec, NetworkSpec, Strict

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[int, Field(ge=64, le=2048)]
Zoom = Annotated[float, Field(ge=0.25, le=4)]


class Training(Strict):
    steps: int | None = Field(default=None, ge=1, le=10**7)
    epochs: int | None = Field(default=None, ge=1, le=10**4)
    batch: int = Field(default=8, ge=1, le=1024)
    crop: tuple[Side, Side] | None = None  # width and height, cut from the frame at the network's input size
    loss: Literal["bce-dice", "class-balanced"] = "bce-dice"
    miss_costs: dict[ClassName, Annotated[float, Field(gt=0, le=100)]] = {}  # of a missed pixel, where a false one is 1
    schedule: Literal["decay", "constant", "cyclical"] = "decay"
    rate: Rate = 1e-3
    lowest_rate: Rate = 1e-4  # of a cycle
    cycles: int = Field(default=4, ge=1)
    encoder_rate_share: Rate = 1
    momentum: float = Field(default=0.9, ge=0, lt=1)  # Adam's β1
    weight_decay: Share = 0.01
    clip_norm: float = Field(default=1, gt=0)
    average: float = Field(default=0, ge=0, lt=1)  # the decay of a moving average of the weights, which is what is kept
    freeze: tuple[str, ...] = ()  # modules of the network, by name
    freeze_statistics: bool = False  # of batch norm
    case_balance: Share = 0  # 0 draws every frame equally often, 1 every case
    source_weights: dict[str, Annotated[float, Field(gt=0)]] = {}
    earlier_share: float = Field(default=0.3, ge=0, lt=1)
    teacher_classes: Classes | None = None  # with a teacher: those on which its answer counts, or all
    teacher_share: Share = 0.5  # of its answer, where there is a label
    likeness_weight: float = Field(default=1, ge=0)  # of the loss on unlike features
    checks: int = Field(default=10, ge=1, le=1000)  # how often it validates
    keep: Literal["best", "last"] = "best"

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        if self.schedule == "cyclical" and self.lowest_rate >= self.rate:
            raise ValueError("a cyclical schedule needs a lowest_rate below its rate")
        return self


class GridMask(Strict):
    probability: Share = 0.7
    r: float = Field(default=0.6, gt=0, lt=1)
    d: tuple[Rate, Rate] = (0.2, 0.6)
    instruments_only: bool = False

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.d[0] > self.d[1]:
            raise ValueError("d is [least, most]")
        return self


class Augment(Strict):
    """Augmentation settings. Each share is the probability that a frame is changed. All are off by default."""

    flip: Share = 0
    upend: Share = 0
    rotation: float = Field(default=0, ge=0, le=180)  # degrees, either way
    zoom: tuple[Zoom, Zoom] = (1, 1)
    paste_instruments: Share = 0
    recolour_instruments: Share = 0
    camouflage_instruments: Share = 0
    gauze: Share = 0
    tubes: Share = 0
    paste_blood: Share = 0
    paint_blood: Share = 0
    darken_blood: Share = 0
    paint_decoys: Share = 0
    brightness_contrast: Share = 0
    underexposure: Share = 0
    colour_cast: Share = 0
    red_cast: Share = 0
    shading: Share = 0
    haze: Share = 0
    plume: Share = 0
    veil: Share = 0
    blur: Share = 0
    compression: Share = 0
    borders_and_text: Share = 0
    elastic: Share = 0
    edge_blur: Share = 0
    invert_channel: Share = 0
    add: Share = 0
    multiply: Share = 0
    contrast: Share = 0
    salt_and_pepper: Share = 0
    black_squares: Share = 0
    outside: float = Field(default=0, ge=0, le=0.5)
    insets: Share = 0
    gridmask: GridMask | None = None
    mixup: Share = 0
    cutmix: Share = 0


class Credit(Strict):
    data: tuple[str, ...] = ()
    licence: str = ""
    limits: tuple[str, ...] = ()


class Recipe(Strict):
    name: str = Field(min_length=1, max_length=200)
    fine_tune: bool = False  # starts from a model, whose network, input and classes it takes
    classes: Classes = CLASSES
    pretrained: bool = True  # the light network's encoder
    seed: int = Field(default=0, ge=0, lt=2**32)
    network: NetworkSpec = NetworkSpec()
    input: InputSpec = InputSpec()
    training: Training
    augment: Augment = Augment()
    card: Credit = Credit()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.training.batch == 1 and (self.augment.mixup or self.augment.cutmix):
            raise ValueError("mixup and cutmix need a batch of 2 or more")
        if self.network.inside_head and not self.augment.outside:
            raise ValueError("network.inside_head learns from views outside a body: set augment.outside")
        return self

    def check_start(self, start: Card | None) -> None:
        """Raise BadInput if the starting model is missing or does not match the recipe."""
        if start is None:
            if self.fine_tune:
                raise BadInput(f"the recipe {self.name} fine-tunes a model: name the model to start from")
            return
        if "network" in self.model_fields_set and self.network != start.network:
            raise BadInput(f"the recipe {self.name} describes another network than {start.name}, which it starts from")
        if "classes" in self.model_fields_set and set(self.classes) != set(start.classes):
            raise BadInput(f"the recipe {self.name} has other classes than {start.name}, which it starts from")


RECIPES = Recipes(Recipe, Path(__file__).parent / "recipes")
