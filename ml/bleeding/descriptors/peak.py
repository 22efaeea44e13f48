"""The maximum of a per-frame measurement, and the time of the largest blood area."""

from dataclasses import dataclass

from ml.bleeding.descriptors.measure import Measure
from ml.bleeding.observation import Observation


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
