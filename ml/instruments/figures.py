"""Result types for the instrument section of a report."""

from pydantic import Field

from ml.result import Result


class Motion(Result):
    path_px: float | None = Field(default=None, description="Length of the tips' paths over the tissue, in pixels.")
    mean_speed_px_s: float | None = Field(default=None, description="path_px ÷ followed_s.")
    idle_s: float | None = Field(default=None, description="The part of followed_s in which the tip was at rest.")
    followed_s: float | None = Field(default=None, description="Time with the tip tracked and camera motion known.")


class Track(Motion):
    """One instrument, from entering the view until leaving it."""

    id: int = Field(description="The track's number, starting at 1.")
    start_s: float = Field(description="When it was first seen.")
    end_s: float = Field(description="When it was last seen.")
    in_view_s: float = Field(description="Time in view, excluding occlusions.")
    entry: str = Field(description="The side that it came from, such as `left` or `lower right`.")


class InstrumentFigures(Motion):
    """Instrument statistics for a case. Motion is summed over tracks: two idle for 1 s count as 2 s."""

    in_view_s: float | None = Field(default=None, description="Time with one instrument or more in view.")
    mean_count: float | None = Field(default=None, description="Mean number in view, over the measured time.")
    max_count: int | None = Field(default=None, description="Maximum number in view at once, ignoring flicker.")
    time_by_count_s: list[float] = Field(default=[], description="Time with 0, 1, 2, … instruments in view.")
    tracks: list[Track] = Field(default=[], description="In order of appearance.")


class NearestInstrument(Result):
    """The instrument whose tip was nearest the source when the episode began. It need not be the cause."""

    track: int = Field(description="The id of its track.")
    entry: str = Field(description="The side that it came from.")
    distance_px: float = Field(description="Distance from the tip to the source, in pixels.")
