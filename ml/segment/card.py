"""The model card: the settings needed to run a model, and its data, scores and limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from ml.classes import ClassName

SIZE_STEP = 32  # the networks halve the image five times


def _check_distinct(classes: tuple[ClassName, ...]) -> tuple[ClassName, ...]:
    if len(set(classes)) < len(classes):
        raise ValueError("names a class twice")
    return classes


# Validation stops at the first bad item, or a card with millions of them would hold an error for each.
Classes = Annotated[tuple[ClassName, ...], Field(min_length=1, fail_fast=True), AfterValidator(_check_distinct)]
Texts = Annotated[tuple[str, ...], Field(fail_fast=True)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class NetworkSpec(Strict):
    """All that the factory needs to build a network."""

    kind: Literal["light", "transformer", "unet", "eugnet"] = "light"  # a module of ml.segment.networks
    encoder: str = Field(default="mobilenetv3_large_100.ra_in1k", pattern=r"^[\w.-]+$")  # a name from timm
    width: int = Field(default=48, ge=4, le=256)  # channels of the decoder, or of a U-Net's first level
    second_input: bool = False  # eugnet only: it also sees the previous frame
    inside_head: bool = False  # light only: it also says whether the scope is in a body

    @model_validator(mode="after")
    def _check_options_match_kind(self) -> Self:
        if self.second_input and self.kind != "eugnet":
            raise ValueError("only eugnet has a second_input")
        if self.inside_head and self.kind != "light":
            raise ValueError("only the light network has an inside_head")
        return self


class InputSpec(Strict):
    width: int = Field(default=384, ge=SIZE_STEP, le=2048, multiple_of=SIZE_STEP)
    height: int = Field(default=224, ge=SIZE_STEP, le=2048, multiple_of=SIZE_STEP)
    keep_shape: bool = True
    # Whether each image's black and white are set first. Left out when off, as it is in a checkpoint's fingerprint.
    levels: bool = Field(default=False, exclude_if=lambda levels: not levels)
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)  # of RGB from 0 to 1; the ONNX graph applies both
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)

    def size_for(self, width: int, height: int) -> tuple[int, int]:
        """Return the network's input size for an image: the stated size, or that area in the image's shape."""
        if not self.keep_shape:
            return self.width, self.height
        scale = (self.width * self.height / (width * height)) ** 0.5
        across, down = (max(1, round(side * scale / SIZE_STEP)) * SIZE_STEP for side in (width, height))
        return across, down


class Lineage(Strict):
    name: str
    sha256: str


class Card(Strict):
    format: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    classes: Classes  # in the order of the graph's channels
    network: NetworkSpec = NetworkSpec()
    input: InputSpec = InputSpec()
    parent: Lineage | None = None  # the model that it was fine-tuned from
    recipe: dict[str, Any] = {}
    data: Texts = ()  # what it was trained on, with credit
    trained_cases: Texts = ()  # its ancestors' too
    validated_cases: Texts = ()  # those that it, or an ancestor, was chosen on
    licence: str = ""
    scores: dict[str, dict[str, float | None]] = {}  # frames scored on → class → pooled Dice
    limits: Texts = ()
