"""Where the tips were, since an episode's start is known only in hindsight. It takes under 1 MB an hour."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable

EVERY_S = 0.2


class TipRecord:
    def __init__(self) -> None:
        self._times = array("d")
        self._ends = array("I", [0])  # the tips of time n are _tips[_ends[n] : _ends[n + 1]]
        self._tips = array("f")  # serial, x, y

    def add(self, time_s: float, tips: Iterable[tuple[int, complex]]) -> None:
        """Takes the serial and the tip of each instrument in a frame, and keeps a few frames a second."""
        if self._times and time_s - self._times[-1] < EVERY_S - 1e-6:
            return
        for serial, tip in tips:
            self._tips.extend((serial, tip.real, tip.imag))
        self._times.append(time_s)
        self._ends.append(len(self._tips))

    def at(self, time_s: float) -> list[tuple[int, complex]]:
        if not self._times:
            return []
        index = min(bisect_left(self._times, time_s - EVERY_S / 2), len(self._times) - 1)
        tips = self._tips[self._ends[index] : self._ends[index + 1]]
        return [(int(serial), complex(x, y)) for serial, x, y in zip(tips[::3], tips[1::3], tips[2::3], strict=True)]
