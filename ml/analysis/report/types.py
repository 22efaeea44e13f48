"""Types for report.json and the rows of frames.csv. The descriptions are published in the JSON Schema."""

from typing import Literal, NamedTuple

from pydantic import Field

from ml.bleeding.descriptors import Descriptors
from ml.bleeding.events import LIKELY, Evidence
from ml.bleeding.observation import FrameFigures
from ml.instruments.figures import InstrumentFigures, NearestInstrument
from ml.result import Result
from ml.view import Status

FRAME_COLUMNS = ("frame", "time_s", "status", *FrameFigures._fields, "instrument_count")


class FrameRow(NamedTuple):
    """One analysed frame."""

    frame: int
    time_s: float
    status: Status
    figures: FrameFigures
    instrument_count: int | None = None

    def flat(self) -> tuple:
        """Return the values in the order of FRAME_COLUMNS."""
        return self.frame, self.time_s, self.status, *self.figures, self.instrument_count


class Video(Result):
    width: int = Field(description="In displayed pixels.")
    height: int = Field(description="In displayed pixels.")
    duration_s: float = Field(description="Length of the whole case.")
    frames: int = Field(description="Frames in the recording, analysed or not.")
    field_px: int = Field(description="Pixels that show the scope's picture, without black borders.")


class Model(Result):
    name: str = Field(description="The name on its card, or `own masks` where the user's masks replaced it.")
    sha256: str = Field(default="", description="The bundle's checksum; empty for the user's own masks.")
    licence: str = Field(default="", description="The licence on the model card.")
    limits: list[str] = Field(default=[], description="Known limitations, from the model card.")


class Settings(Result):
    interval_s: float | None = Field(default=None, description="The usual time between analysed frames.")
    quick_look: bool = Field(default=False, description="Whether only a few frames a second were analysed.")
    bench: bool = Field(default=False, description="Whether views outside a body were measured too.")
    thresholds: dict[str, float] = Field(
        default={}, description="The thresholds used to detect episodes and sightings."
    )


class Gap(Result):
    """A time range that was not measured."""

    start_s: float = Field(description="The time of its first frame.")
    end_s: float = Field(description="The first frame after it, or the end of the case.")
    status: Literal["no_picture", "outside"] = Field(description="Why it was not measured.")


class Coverage(Result):
    """How much of the case was measured. The three times add up to its length."""

    analysed_frames: int = Field(description="Rows of frames.csv.")
    measured_s: float = Field(description="Time with status `ok`.")
    no_picture_s: float = Field(description="Time that was black, blown out, a test card or missing from the file.")
    outside_s: float = Field(description="Time in which the scope was not in a body.")
    gaps: list[Gap] = Field(default=[], description="The time ranges that were not measured.")


class Point(Result):
    x: float = Field(description="Displayed pixels from the left.")
    y: float = Field(description="Displayed pixels from the top.")


class Box(Result):
    left: float = Field(description="In displayed pixels.")
    top: float = Field(description="In displayed pixels.")
    width: float = Field(description="In displayed pixels.")
    height: float = Field(description="In displayed pixels.")


class Summary(Descriptors):
    """Descriptors of all blood in the field, over the whole case. The totals are null in format 1."""

    bleeding_s: float | None = Field(default=None, description="Time within likely episodes, by the model alone.")
    blood_in_view_s: float | None = Field(default=None, description="Time within sightings.")
    mean_occupancy: float | None = Field(default=None, description="Mean share of the field covered by blood.")
    blood_burden: float | None = Field(
        default=None, description="The integral of occupancy over measured time, in seconds."
    )


class Span(Result):
    start_s: float = Field(description="The time of its first frame.")
    end_s: float = Field(description="The time of its last frame.")


class Sighting(Descriptors, Span):
    """A time range with much blood in view, from any cause. Its figures count all blood in the field."""


class Episode(Descriptors, Span):
    """A period of bleeding. Its figures count only its own blood, not older pools elsewhere."""

    score: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="For ranking: likely from 0.5, possible below. Null in format 1 and for a chosen time range.",
    )
    detected_s: float | None = Field(default=None, description="When the detector first reported it.")
    evidence: list[Evidence] = Field(default=[], description="Why it was reported.")
    source: Point | None = Field(description="Where it began, in its first frame; null if unknown.")
    roi: Box | None = Field(default=None, description="The box around its blood, with a margin.")
    growth_px: float | None = Field(default=None, description="The area that became blood.")
    nearest_instrument: NearestInstrument | None = Field(default=None, description="Null if none was in view.")

    @property
    def likely(self) -> bool:
        """Return whether the episode counts as a bleed before review. Format 1 has no scores, so all count."""
        return self.score is None or self.score >= LIKELY


class Redaction(Result):
    """An area that is hidden in every frame of a time range."""

    kind: Literal["text", "outside", "manual"] = Field(
        description="Why it is hidden. `outside` includes frames with no picture, and a room camera's inset."
    )
    start_s: float = Field(description="Frames are hidden from this time on.")
    end_s: float = Field(description="Frames are hidden before this time.")
    box: Box | None = Field(description="The hidden area; null for the whole frame.")


class Report(Result):
    """The result of one Trocar analysis. Times are seconds from the first frame; later releases may add keys."""

    format: Literal[1, 2] = Field(
        default=2,
        description="Increases only if a key is removed or redefined. Format 1 detected only spreading blood.",
    )
    title: str = Field(default="", description="The name that the user gave the case.")
    video: Video = Field(description="The recording, as displayed.")
    model: Model = Field(description="The model that made the masks.")
    settings: Settings = Field(default=Settings(), description="How the case was analysed.")
    coverage: Coverage = Field(description="How much of it was measured.")
    summary: Summary = Field(default=Summary(), description="All blood in the field.")
    episodes: list[Episode] = Field(default=[], description="In order of start.")
    sightings: list[Sighting] = Field(default=[], description="In order of start.")
    stretches: list[Episode] = Field(default=[], description="Time ranges chosen by the user, described like episodes.")
    instruments: InstrumentFigures = Field(
        default=InstrumentFigures(), description="Values are null if instruments were not segmented."
    )
    redactions: list[Redaction] | None = Field(
        default=None, description="The areas hidden in the frames; null if they were not checked for text."
    )
    notices: list[str] = Field(default=[], description="Notes for the reader, such as damage to a file.")
