"""The base class for computing a descriptor, and the measures that find a maximum."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from ml.bleeding.observation import Observation


class Measure(ABC):
    """Computes one descriptor without keeping frames. Each episode, sighting and summary gets a deep copy."""

    @abstractmethod
    def add(self, observation: Observation) -> None:
        """Add the next frame in which blood was measured. For an episode, the mask has only the episode's blood."""

    @abstractmethod
    def value(self) -> Any:
        """Return the descriptor's value, or None if it could not be measured."""


@dataclass
class Highest(Measure):
    figure: str
    highest: float | None = None
    time_s: float | None = None  # of the first frame that reached it

    def add(self, observation: Observation) -> None:
        value = getattr(observation.figures, self.figure)
        if value is not None and (self.highest is None or value > self.highest):
            self.highest, self.time_s = value, observation.time_s

    def value(self) -> float | None:
        return self.highest


@dataclass
class PeakTime(Highest):
    figure: str = "blood_occupancy"

    def value(self) -> float | None:
        return self.time_s
