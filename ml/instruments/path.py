"""Path length, idle time and past positions of instrument tips."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from statistics import median

import numpy as np

SAMPLE_INTERVAL_S = 0.2
# Lengths are fractions of the field's diagonal.
MIN_STEP = 0.012  # smaller moves are mask jitter, which would give a still tip a long path
IDLE_SPEED = 0.02  # per second
MAX_JUMP, MAX_SPEED = 0.08, 1.5  # a move beyond both limits is a change in the mask, not real motion
SPIKE_S = 0.15  # three frames within this time are replaced by their median


class TipHistory:
    """Stores past tip positions (under 1 MB an hour), since an episode's start is known only later."""

    def __init__(self) -> None:
        self._times = array("d")
        self._ends = array("I", [0])  # the tips of time n are _tips[_ends[n] : _ends[n + 1]]
        self._tips = array("f")  # serial, x, y

    def add(self, time_s: float, tips: Iterable[tuple[int, complex]]) -> None:
        """Store the serial number and tip of each instrument in a frame, at most once every SAMPLE_INTERVAL_S."""
        if self._times and time_s - self._times[-1] < SAMPLE_INTERVAL_S - 1e-6:
            return
        for serial, tip in tips:
            self._tips.extend((serial, tip.real, tip.imag))
        self._times.append(time_s)
        self._ends.append(len(self._tips))

    def tips_at(self, time_s: float) -> list[tuple[int, complex]]:
        if not self._times:
            return []
        index = min(bisect_left(self._times, time_s - SAMPLE_INTERVAL_S / 2), len(self._times) - 1)
        tips = self._tips[self._ends[index] : self._ends[index + 1]]
        return [(int(serial), complex(x, y)) for serial, x, y in zip(tips[::3], tips[1::3], tips[2::3], strict=True)]


class TipPath:
    """Accumulates one tip's path over the tissue. Points are x + yi in displayed pixels."""

    def __init__(self, diagonal: float) -> None:
        self.path_px = self.followed_s = self.idle_s = 0.0
        self._diagonal = diagonal
        self._recent: list[tuple[float, complex]] = []
        self._step: list[tuple[float, complex]] = []  # the first and the latest point of the current step

    def apply_camera_motion(self, camera: np.ndarray | None) -> None:
        """Move the stored points by the camera's motion, or end the segment if that motion is unknown."""
        if camera is None:
            self.end_segment()
        else:
            self._recent = [(time_s, _transform_point(point, camera)) for time_s, point in self._recent]
            self._step = [(time_s, _transform_point(point, camera)) for time_s, point in self._step]

    def add(self, time_s: float, tip: complex) -> None:
        self._recent = [*self._recent[-2:], (time_s, tip)]
        if len(self._recent) == 3 and time_s - self._recent[0][0] <= SPIKE_S:
            points = [point for _, point in self._recent]
            tip = complex(median(point.real for point in points), median(point.imag for point in points))
        if self._step:
            before_s, before = self._step[-1]
            if abs(tip - before) > self._diagonal * max(MAX_JUMP, MAX_SPEED * (time_s - before_s)):
                self._close_step()
        self._step = [*self._step[:1], (time_s, tip)]
        if abs(tip - self._step[0][1]) >= MIN_STEP * self._diagonal:
            self._close_step()
            self._step = [(time_s, tip)]

    def end_segment(self) -> None:
        """End the current path segment. The next tip starts a new one."""
        self._close_step()
        self._recent.clear()

    def _close_step(self) -> None:
        if self._step:
            (start_s, start), (end_s, end) = self._step[0], self._step[-1]
            length, seconds = abs(end - start), end_s - start_s
            resting = length < IDLE_SPEED * self._diagonal * seconds
            self.followed_s += seconds
            self.idle_s += seconds if resting else 0
            self.path_px += 0 if resting and length < MIN_STEP * self._diagonal else length
        self._step = []


def _transform_point(point: complex, camera: np.ndarray) -> complex:
    (a, b, c), (d, e, f) = camera.tolist()
    return complex(a * point.real + b * point.imag + c, d * point.real + e * point.imag + f)
