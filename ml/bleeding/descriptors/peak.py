"""The highest value of a frame's figure, and when the area reached its own."""

from dataclasses import dataclass

from ml.bleeding.descriptors.measure import Measure
from ml.bleeding.observation import Observation


@dataclass
class Highest(Measure):
    figure: str
    highest: float | None = None
    time_s: float | None = None  # of the first frame that reached it

    def add(self, seen: Observation) -> None:
        value = getattr(seen.figures, self.figure)
        if value is not None and (self.highest is None or value > self.highest):
            self.highest, self.time_s = value, seen.time_s

    def value(self) -> float | None:
        return self.highest


@dataclass
class PeakTime(Highest):
    figure: str = "blood_occupancy"

    def value(self) -> float | None:
        return self.time_s
