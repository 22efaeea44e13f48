"""The values by which episodes and sightings are found. Stored results can be described again with others."""

from pydantic import BaseModel, ConfigDict, Field


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fresh: float = Field(default=0.007, gt=0, le=1, description="Share of the field that fresh blood must cover.")
    gap_s: float = Field(
        default=25.0, gt=0, le=600, description="Blood that is out of sight for longer ends an episode."
    )
    growth: float = Field(default=0.006, gt=0, le=1, description="Share of the field that blood must newly cover.")
    drift: float = Field(
        default=0.06, gt=0, description="How far tissue under new blood may move, in heights of the field."
    )
    reddening: float = Field(
        default=0.15, ge=0, lt=1, description="Share by which green ÷ red must fall under new blood."
    )
    pause_s: float = Field(
        default=3.0,
        gt=0,
        le=60,
        description="Blood that lies still for longer ends an episode; a longer pause ends a sighting.",
    )
    sighting: float = Field(
        default=0.02, gt=0, le=1, description="Share of the field under blood that makes a sighting."
    )


DEFAULTS = Thresholds()
