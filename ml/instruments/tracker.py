"""Tracks instruments from frame to frame, and measures the paths of their tips."""

from array import array
from bisect import bisect_left
from cmath import phase
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import pi
from statistics import median

import numpy as np

from ml.instruments.figures import InstrumentFigures, NearestInstrument, Track
from ml.instruments.instances import Instance, InstanceFinder
from ml.instruments.pace import FrameTimer
from ml.view import Geometry

SAMPLE_INTERVAL_S = 0.2
# Lengths are fractions of the field's diagonal.
MIN_STEP = 0.012  # smaller moves are mask jitter, which would give a still tip a long path
IDLE_SPEED = 0.02  # per second
MAX_JUMP, MAX_SPEED = 0.08, 1.5  # a move beyond both limits is a change in the mask, not real motion
SPIKE_S = 0.15  # three frames within this time are replaced by their median

MIN_VISIBLE_S = 0.4  # a shorter track is mask flicker
MAX_HIDDEN_S, MAX_UNCONFIRMED_HIDDEN_S = 2.0, 0.1
MATCH_DISTANCE, MATCH_SPEED = 0.15, 0.15  # how far an instrument may move between detections, in field diagonals
SIDES = ("right", "lower right", "bottom", "lower left", "left", "upper left", "top", "upper right")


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
        """Add the pending step to the path length, tracked time and idle time."""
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


@dataclass(eq=False)
class _OpenTrack:
    serial: int
    instance: Instance
    start_s: float
    end_s: float
    path: TipPath
    in_view_s: float = 0
    bearing: complex = 0  # sum of the directions from the field's centre to the base


class Tracker:
    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._find = InstanceFinder(geometry.field)
        self._to_display = np.diag([*geometry.scale, 1.0])
        self._to_display[:2, 2] = geometry.to_display(0, 0)
        self._to_working = np.linalg.inv(self._to_display)
        self._timer = FrameTimer()
        self._serials = 0
        self._open: list[_OpenTrack] = []
        self._visible: list[_OpenTrack] | None = None  # in the newest frame; None if that frame was not measured
        self._ids: dict[int, tuple[int, str]] = {}  # serial → id and entry side, for confirmed tracks
        self._tracks: list[Track] = []
        self._time_by_count: list[float] = []
        self._count_run_s: list[float] = []  # how long at least 1, 2, … instruments have been in view without a break
        self._max_count = 0
        self._tips = TipHistory()

    def update(self, time_s: float, mask: np.ndarray | None, camera: np.ndarray | None) -> int | None:
        """Add the next analysed frame, and return the number of instruments in it.

        `mask` is None if instruments were not segmented. `camera` is the 2×3 matrix from the previous frame's working
        pixels to this frame's, or None if unknown.
        """
        self._add_duration(self._timer.advance(time_s))
        for track in self._open[:]:
            # An unconfirmed track must stay in view, or repeated flicker would add up to a track.
            timeout_s = MAX_HIDDEN_S if track.serial in self._ids else MAX_UNCONFIRMED_HIDDEN_S
            if time_s - track.end_s > timeout_s + self._timer.last_s:
                self._close_track(track)
        if self._open:
            shift = None if camera is None else self._to_display[:2] @ np.vstack([camera, (0, 0, 1)]) @ self._to_working
            for track in self._open:
                track.path.apply_camera_motion(shift)
        self._visible = None if mask is None else self._match_tracks(time_s, self._find(mask))
        self._tips.add(time_s, ((one.serial, self._to_display_point(one.instance.tip)) for one in self._visible or []))
        return None if self._visible is None else len(self._visible)

    def nearest(self, time_s: float, x: float, y: float) -> NearestInstrument | None:
        """Return the instrument whose tip was nearest a displayed point at an earlier time, if there was one."""
        tips = [
            (abs(tip - complex(x, y)), *self._ids[serial])
            for serial, tip in self._tips.tips_at(time_s)
            if serial in self._ids
        ]
        if not tips:
            return None
        distance, track, entry = min(tips)
        return NearestInstrument(track=track, entry=entry, distance_px=distance)

    def finish(self) -> InstrumentFigures:
        """Close all open tracks, and return the statistics for the whole case."""
        self._add_duration(self._timer.last_s)
        self._visible = None
        for track in self._open[:]:
            self._close_track(track)
        times, tracks = self._time_by_count, sorted(self._tracks, key=lambda track: track.id)
        if not sum(times):
            return InstrumentFigures()
        return InstrumentFigures(
            in_view_s=sum(times[1:]),
            mean_count=sum(count * seconds for count, seconds in enumerate(times)) / sum(times),
            max_count=self._max_count,
            time_by_count_s=times,
            tracks=tracks,
            **_sum_motion(tracks),
        )

    def _match_tracks(self, time_s: float, instances: list[Instance]) -> list[_OpenTrack]:
        """Match instances to open tracks, closest pairs first, and return the tracks that are visible."""
        diagonal = float(np.hypot(*self._geometry.size))
        pairs = sorted(
            (distance + (0 if track.serial in self._ids else MATCH_DISTANCE / 2), number, index)
            for number, instance in enumerate(instances)
            for index, track in enumerate(self._open)
            if (distance := _match_distance(instance, track.instance) / diagonal)
            <= MATCH_DISTANCE + MATCH_SPEED * min(1.0, time_s - track.end_s)
        )
        matches: dict[int, int] = {}
        for _, number, index in pairs:
            if number not in matches and index not in matches.values():
                matches[number] = index

        visible = []
        for number, instance in enumerate(instances):
            track = self._open[matches[number]] if number in matches else self._start_track(time_s, instance)
            track.instance, track.end_s = instance, time_s
            width, height = self._geometry.size
            track.bearing += complex(instance.base.real / width - 0.5, instance.base.imag / height - 0.5)
            if instance.tip_in_view:
                track.path.add(time_s, self._to_display_point(instance.tip))
            else:
                track.path.end_segment()
            visible.append(track)
        return visible

    def _start_track(self, time_s: float, instance: Instance) -> _OpenTrack:
        self._serials += 1
        path = TipPath(float(np.hypot(*self._geometry.box[2:])))
        self._open.append(_OpenTrack(self._serials, instance, time_s, time_s, path))
        return self._open[-1]

    def _add_duration(self, seconds: float) -> None:
        """Add the newest frame's duration to its tracks and to the time for its instrument count."""
        count = len(self._visible or [])
        self._count_run_s = [run_s + seconds for run_s in (self._count_run_s + [0.0] * count)[:count]]
        if self._visible is None:
            return
        self._time_by_count += [0.0] * (count + 1 - len(self._time_by_count))
        self._time_by_count[count] += seconds
        self._max_count = max(self._max_count, sum(run_s >= MIN_VISIBLE_S for run_s in self._count_run_s))
        for track in self._visible:
            track.in_view_s += seconds
            if track.in_view_s >= MIN_VISIBLE_S and track.serial not in self._ids:
                self._ids[track.serial] = len(self._ids) + 1, SIDES[round(phase(track.bearing) / (pi / 4))]

    def _close_track(self, track: _OpenTrack) -> None:
        self._open.remove(track)
        if track.serial in self._ids:
            track.path.end_segment()
            number, entry = self._ids[track.serial]
            times = {"start_s": track.start_s, "end_s": track.end_s, "in_view_s": track.in_view_s}
            self._tracks.append(Track(id=number, entry=entry, **times, **_sum_motion([track.path])))

    def _to_display_point(self, point: complex) -> complex:
        return complex(*self._geometry.to_display(point.real, point.imag))


def _match_distance(one: Instance, other: Instance) -> float:
    """Return the matching distance. The base weighs most: its port fixes it, while the tip moves fast."""
    return 0.7 * abs(one.base - other.base) + 0.3 * abs(one.tip - other.tip)


def _sum_motion(paths: Sequence[TipPath | Track]) -> dict[str, float]:
    """Return the `Motion` fields, summed over the paths. Those that were never measured are left out."""
    if not (followed_s := sum(path.followed_s or 0 for path in paths)):
        return {"followed_s": 0}
    path_px, idle_s = sum(path.path_px or 0 for path in paths), sum(path.idle_s or 0 for path in paths)
    return {"path_px": path_px, "mean_speed_px_s": path_px / followed_s, "idle_s": idle_s, "followed_s": followed_s}
