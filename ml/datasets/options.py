"""Import options, for what cannot be inferred from a dataset's files."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ml.classes import ClassName

Target = Literal["instrument", "blood", "background", "ignore"]
ExifUse = Literal["applied", "ignored"]
Text = Annotated[str, StringConstraints(min_length=1, max_length=500)]


class DatasetOptions(BaseModel):
    """Options for importing a dataset, shared by the command line and the API."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Text | None = Field(default=None, description="Read only labels of this format.")
    mask_class: ClassName | None = Field(default=None, description="What the masks show, if the dataset does not say.")
    labels: dict[Text, Target] = Field(
        default_factory=dict,
        max_length=1000,
        description="What the dataset's label names, mask values or #rrggbb colours mean. * matches all unknown ones.",
    )
    unmarked: Literal["unknown", "empty"] | None = Field(
        default=None,
        description="What a frame with no mask or no shape means, and a class that is declared but never drawn. "
        "By default it is inferred.",
    )
    exif: ExifUse | None = Field(
        default=None, description="What the labelling tool did with EXIF orientation, where the labels do not show it."
    )
    cases: Literal["name", "folder", "frame"] | None = Field(
        default=None, description="How frames are grouped into cases (operations). By default it is inferred."
    )
    resplit: bool = Field(default=False, description="Ignore the dataset's own train, val and test splits.")
    exclude: tuple[Text, ...] = Field(
        default=(), max_length=100, description="Files and folders to leave out, by name or path. * is a wildcard."
    )
