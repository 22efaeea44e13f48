"""Frame durations that allow for gaps in a recording."""

MIN_GAP_S = 2.0
MIN_GAP_INTERVALS = 5


class FrameTimer:
    """Tracks frame durations. A frame lasts until the next one, unless the recording has a gap there."""

    def __init__(self) -> None:
        self.time_s: float | None = None
        self.last_s = 0.0  # duration of the newest frame if no frame follows
        self._interval_s: float | None = None

    def advance(self, time_s: float) -> float:
        """Advance to the next frame, and return the duration of the previous frame."""
        if self.time_s is not None:
            interval = time_s - self.time_s
            usual = interval if self._interval_s is None else self._interval_s
            self.last_s = usual if interval > max(MIN_GAP_S, MIN_GAP_INTERVALS * usual) else interval
            self._interval_s = interval
        self.time_s = time_s
        return self.last_s
