"""Descriptors of a range of frames. Each field is a key of report.json and a column of episodes.csv."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ml.bleeding.descriptors.mean import Mean
from ml.bleeding.descriptors.measure import Highest, Measure, PeakTime
from ml.bleeding.descriptors.time_to_occupancy import OCCUPANCY_LEVELS, TimeToOccupancy
from ml.bleeding.pattern import Pattern
from ml.result import Result

Figure = float | None
Pixels = Annotated[int, BeforeValidator(round)]


def described(description: str, default: Any = None) -> Any:
    """Return a pydantic field with a description and a default."""
    return Field(default=default, description=description)


class Descriptors(Result):
    peak_s: Annotated[Figure, PeakTime()] = described("When the area was largest.")
    # derived from the other descriptors
    pattern: Pattern | None = described("Null where too few frames a second were analysed.")
    max_area_px: Annotated[Pixels | None, Highest("blood_px")] = described("The largest blood area.")
    max_occupancy: Annotated[Figure, Highest("blood_occupancy")] = described("The largest share of the field, 0 to 1.")
    peak_rate_px_s: Annotated[Figure, Highest("blood_rate_px_s")] = described(
        "The fastest growth from one frame to the next."
    )
    mean_change_ratio: Annotated[Figure, Mean("area_change_ratio")] = described(
        "Mean of the frames' area change ratios."
    )
    mean_temporal_iou: Annotated[Figure, Mean("temporal_iou")] = described("Mean overlap of consecutive masks, 0 to 1.")
    flow_mean_px: Annotated[Figure, Mean("flow_mean_px")] = described(
        "Mean of the frames' mean flow, in pixels per interval."
    )
    flow_p95_px: Annotated[Figure, Mean("flow_p95_px")] = described("Mean of the frames' 95th percentiles of flow.")
    direction_consistency: Annotated[Figure, Mean("direction_consistency")] = described(
        "From 0 (flow in all directions) to 1 (flow in one direction)."
    )
    time_to_occupancy_s: Annotated[dict[str, Figure], TimeToOccupancy()] = described(
        "Time from the start to cover each share of the field; null if never reached.", dict.fromkeys(OCCUPANCY_LEVELS)
    )


MEASURES = {
    name: marker
    for name, field in Descriptors.model_fields.items()
    for marker in field.metadata
    if isinstance(marker, Measure)
}
