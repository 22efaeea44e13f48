"""The values by which episodes and sightings are found. Stored results can be described again with others."""

from pydantic import BaseModel, ConfigDict, Field


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    growth: float = Field(0.01, gt=0, le=1, description="Share of the field that blood must newly cover.")
    relative_growth: float = Field(0.25, ge=0, description="The same, as a share of the blood already in that place.")
    reddening: float = Field(0.15, ge=0, lt=1, description="Share by which green ÷ red must fall under new blood.")
    pause_s: float = Field(3.0, gt=0, le=60, description="A longer pause ends an episode or a sighting.")
    sighting: float = Field(0.02, gt=0, le=1, description="Share of the field under blood that makes a sighting.")


DEFAULTS = Thresholds()
