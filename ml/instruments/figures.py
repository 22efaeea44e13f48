"""What a report says of instruments."""

from pydantic import Field

from ml.result import Result


class Motion(Result):
    path_px: float | None = Field(default=None, description="Length of the tips' paths over the tissue, in pixels.")
    mean_speed_px_s: float | None = Field(default=None, description="path_px ÷ followed_s.")
    idle_s: float | None = Field(default=None, description="The part of followed_s in which the tip was at rest.")
    followed_s: float | None = Field(default=None, description="Time with the tip tracked and camera motion known.")


class Track(Motion):
    """One instrument, from coming into view until it left."""

    id: int = Field(description="From 1.")
    start_s: float = Field(description="When it was first seen.")
    end_s: float = Field(description="When it was last seen.")
    in_view_s: float = Field(description="Time in which it was seen, so without occlusions.")
    entry: str = Field(description="The side that it came from, such as `left` or `lower right`.")


class InstrumentFigures(Motion):
    """Motion figures are summed over all tracks, so two instruments at rest for 1 s are idle for 2 s."""

    in_view_s: float | None = Field(default=None, description="Time with one instrument or more in view.")
    mean_count: float | None = Field(default=None, description="Mean number in view, over the measured time.")
    max_count: int | None = Field(default=None, description="The most in view at once, flickers aside.")
    time_by_count_s: list[float] = Field(default=[], description="Time with 0, 1, 2, … instruments in view.")
    tracks: list[Track] = Field(default=[], description="In order of appearance.")


class NearestInstrument(Result):
    """The instrument whose tip was nearest the source when the episode began. Being near is not being the cause."""

    track: int = Field(description="The id of its track.")
    entry: str = Field(description="The side that it came from.")
    distance_px: float = Field(description="From its tip to the source, in pixels.")
