"""What the episode detector reports."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

LIKELY = 0.5  # the score from which an episode is likely; below it, an episode is possible

Evidence = Literal["spreading", "appeared", "persistent", "flooded"]


@dataclass(frozen=True)
class Detection:
    """The state of one episode."""

    id: int  # counts from 1, in order of detection
    start_s: float
    end_s: float
    detected_s: float
    score: float = 0
    evidence: tuple[Evidence, ...] = ()
    source: tuple[float, float] | None = None  # displayed pixels, in the frame at start_s


class Event(NamedTuple):
    type: Literal["episode.started", "episode.updated", "episode.ended"]
    time_s: float
    episode: Detection
