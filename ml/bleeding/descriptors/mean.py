"""The mean of a frame's figure."""

from dataclasses import dataclass

from ml.bleeding.descriptors.measure import Measure
from ml.bleeding.observation import Observation


@dataclass
class Mean(Measure):
    """Over the frames that have the figure."""

    figure: str
    total: float = 0
    count: int = 0

    def add(self, seen: Observation) -> None:
        if (value := getattr(seen.figures, self.figure)) is not None:
            self.total += value
            self.count += 1

    def value(self) -> float | None:
        return self.total / self.count if self.count else None
