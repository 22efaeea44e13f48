"""The mean of a per-frame measurement."""

from dataclasses import dataclass

from ml.bleeding.descriptors.measure import Measure
from ml.bleeding.observation import Observation


@dataclass
class Mean(Measure):
    """Averages one measurement over the frames that have it."""

    figure: str
    total: float = 0
    count: int = 0

    def add(self, observation: Observation) -> None:
        if (value := getattr(observation.figures, self.figure)) is not None:
            self.total += value
            self.count += 1

    def value(self) -> float | None:
        return self.total / self.count if self.count else None
