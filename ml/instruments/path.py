"""How far one tip travels over the tissue, and how long it rests."""

from statistics import median

import numpy as np

# Lengths are shares of the field's diagonal.
LEAST_STEP = 0.012  # a mask's edge trembles by less, and summing that would give a still tip a long path
IDLE_SPEED = 0.02  # a second
LEAP, LEAP_SPEED = 0.08, 1.5  # further and faster than both is the mask changing, not the hand moving
SPIKE_S = 0.15  # three frames within this time are replaced by their median


class TipPath:
    """Points are x + yi in displayed pixels. Those that it remembers move along with the tissue."""

    def __init__(self, diagonal: float) -> None:
        self.path_px = self.followed_s = self.idle_s = 0.0
        self._diagonal = diagonal
        self._recent: list[tuple[float, complex]] = []
        self._step: list[tuple[float, complex]] = []  # where the open step began, and where the tip was last

    def carry(self, camera: np.ndarray | None) -> None:
        """Takes the camera's motion since the frame before; where that is unknown, the path breaks."""
        if camera is None:
            self.lift()
        else:
            self._recent = [(time_s, _moved(point, camera)) for time_s, point in self._recent]
            self._step = [(time_s, _moved(point, camera)) for time_s, point in self._step]

    def add(self, time_s: float, tip: complex) -> None:
        self._recent = [*self._recent[-2:], (time_s, tip)]
        if len(self._recent) == 3 and time_s - self._recent[0][0] <= SPIKE_S:
            points = [point for _, point in self._recent]
            tip = complex(median(point.real for point in points), median(point.imag for point in points))
        if self._step:
            before_s, before = self._step[-1]
            if abs(tip - before) > self._diagonal * max(LEAP, LEAP_SPEED * (time_s - before_s)):
                self._close_step()
        self._step = [*self._step[:1], (time_s, tip)]
        if abs(tip - self._step[0][1]) >= LEAST_STEP * self._diagonal:
            self._close_step()
            self._step = [(time_s, tip)]

    def lift(self) -> None:
        """Ends the path here. It starts again at the next tip."""
        self._close_step()
        self._recent.clear()

    def _close_step(self) -> None:
        if self._step:
            (start_s, start), (end_s, end) = self._step[0], self._step[-1]
            length, seconds = abs(end - start), end_s - start_s
            resting = length < IDLE_SPEED * self._diagonal * seconds
            self.followed_s += seconds
            self.idle_s += seconds if resting else 0
            self.path_px += 0 if resting and length < LEAST_STEP * self._diagonal else length
        self._step = []


def _moved(point: complex, camera: np.ndarray) -> complex:
    (a, b, c), (d, e, f) = camera.tolist()
    return complex(a * point.real + b * point.imag + c, d * point.real + e * point.imag + f)
