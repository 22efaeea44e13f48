"""How long blood took to cover given shares of the field."""

from dataclasses import dataclass, field

from ml.bleeding.descriptors.measure import Measure
from ml.bleeding.observation import Observation

OCCUPANCY_LEVELS = {str(share): share for share in (0.01, 0.05, 0.1, 0.25)}  # by their keys in report.json


@dataclass
class TimeToOccupancy(Measure):
    start_s: float | None = None
    reached: dict[str, float] = field(default_factory=dict)

    def add(self, observation: Observation) -> None:
        if self.start_s is None:
            self.start_s = observation.time_s
        for key, share in OCCUPANCY_LEVELS.items():
            if (observation.figures.blood_occupancy or 0) >= share:
                self.reached.setdefault(key, observation.time_s - self.start_s)

    def value(self) -> dict[str, float | None]:
        return {key: self.reached.get(key) for key in OCCUPANCY_LEVELS}
