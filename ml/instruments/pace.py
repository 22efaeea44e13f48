"""How much time an analysed frame stands for."""

LEAST_HOLE_S = 2.0
HOLE_INTERVALS = 5


class Pace:
    """A frame lasts until the next one, unless that comes so late that a piece of the recording must be missing."""

    def __init__(self) -> None:
        self.time_s: float | None = None
        self.last_s = 0.0  # how long the newest frame lasts if none follows
        self._interval_s: float | None = None

    def advance(self, time_s: float) -> float:
        """Moves on to the next frame, and returns how long the one before it lasted."""
        if self.time_s is not None:
            interval = time_s - self.time_s
            usual = interval if self._interval_s is None else self._interval_s
            self.last_s = usual if interval > max(LEAST_HOLE_S, HOLE_INTERVALS * usual) else interval
            self._interval_s = interval
        self.time_s = time_s
        return self.last_s
