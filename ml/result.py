"""The base model for all parts of report.json."""

from pydantic import BaseModel, ConfigDict


class Result(BaseModel):
    """A part of report.json. A figure that could not be measured is null, never 0."""

    model_config = ConfigDict(allow_inf_nan=False, json_schema_serialization_defaults_required=True)
