"""The choices that a dataset's files cannot make for themselves."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ml.classes import ClassName

Target = Literal["instrument", "blood", "background", "ignore"]


class DatasetOptions(BaseModel):
    """Shared by the command line and the API."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    mask_class: ClassName | None = Field(None, description="What the masks show, where the set does not say.")
    labels: dict[str, Target] = Field(
        default_factory=dict, description="What the set's label names, mask values or #rrggbb colours mean."
    )
