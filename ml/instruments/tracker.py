"""Follows each instrument from frame to frame, and sums up what they did."""

from cmath import phase
from dataclasses import dataclass
from math import pi

import numpy as np

from ml.instruments.figures import InstrumentFigures, NearestInstrument, Track
from ml.instruments.instances import Instance, InstanceFinder
from ml.instruments.pace import Pace
from ml.instruments.path import TipPath
from ml.instruments.tips import TipRecord
from ml.view import Geometry

LEAST_SEEN_S = 0.4  # what is seen for less is a flicker of the mask
LONGEST_HIDDEN_S, LONGEST_BLINK_S = 2.0, 0.1
MATCH, MATCH_A_SECOND = 0.15, 0.15  # how far an instrument may move between sightings, in diagonals of the field
SIDES = ("right", "lower right", "bottom", "lower left", "left", "upper left", "top", "upper right")


@dataclass(eq=False)
class _Followed:
    serial: int
    instance: Instance
    start_s: float
    end_s: float
    path: TipPath
    in_view_s: float = 0
    bearing: complex = 0  # the sum of the directions from the field's middle to its base


class Tracker:
    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._find = InstanceFinder(geometry.field)
        self._to_display = np.diag([*geometry.scale, 1.0])
        self._to_display[:2, 2] = geometry.to_display(0, 0)
        self._to_working = np.linalg.inv(self._to_display)
        self._pace = Pace()
        self._serials = 0
        self._open: list[_Followed] = []
        self._seen: list[_Followed] | None = None  # in the newest frame; None if that was not measured
        self._ids: dict[int, tuple[int, str]] = {}  # serial → id and side, once it has proved to be no flicker
        self._tracks: list[Track] = []
        self._time_by_count: list[float] = []
        self._held_s: list[float] = []  # for how long now 1, 2, … instruments or more have been in view
        self._max_count = 0
        self._tips = TipRecord()

    def update(self, time_s: float, mask: np.ndarray | None, camera: np.ndarray | None) -> int | None:
        """Takes every analysed frame in order, and returns the number of instruments in it.

        `mask` is None where instruments were not looked for. `camera` is the 2×3 matrix that takes the working pixels
        of the frame before to this one's, or None where that is unknown.
        """
        self._credit(self._pace.advance(time_s))
        for followed in self._open[:]:
            # One that has not yet proved to be an instrument must stay in view, or flickers would add up to a track.
            patience_s = LONGEST_HIDDEN_S if followed.serial in self._ids else LONGEST_BLINK_S
            if time_s - followed.end_s > patience_s + self._pace.last_s:
                self._close(followed)
        if self._open:
            shift = None if camera is None else self._to_display[:2] @ np.vstack([camera, (0, 0, 1)]) @ self._to_working
            for followed in self._open:
                followed.path.carry(shift)
        self._seen = None if mask is None else self._follow(time_s, self._find(mask))
        self._tips.add(time_s, ((one.serial, self._displayed(one.instance.tip)) for one in self._seen or []))
        return None if self._seen is None else len(self._seen)

    def nearest(self, time_s: float, x: float, y: float) -> NearestInstrument | None:
        """The instrument whose tip was nearest a displayed point, at a time that has been fed."""
        tips = [
            (abs(tip - complex(x, y)), *self._ids[serial])
            for serial, tip in self._tips.at(time_s)
            if serial in self._ids
        ]
        if not tips:
            return None
        distance, track, entry = min(tips)
        return NearestInstrument(track=track, entry=entry, distance_px=distance)

    def figures(self) -> InstrumentFigures:
        """Ends the case."""
        self._credit(self._pace.last_s)
        self._seen = None
        for followed in self._open[:]:
            self._close(followed)
        times, tracks = self._time_by_count, sorted(self._tracks, key=lambda track: track.id)
        if not sum(times):
            return InstrumentFigures()
        return InstrumentFigures(
            in_view_s=sum(times[1:]),
            mean_count=sum(count * seconds for count, seconds in enumerate(times)) / sum(times),
            max_count=self._max_count,
            time_by_count_s=times,
            tracks=tracks,
            **_motion(
                sum(track.path_px or 0 for track in tracks),
                sum(track.idle_s or 0 for track in tracks),
                sum(track.followed_s or 0 for track in tracks),
            ),
        )

    def _follow(self, time_s: float, instances: list[Instance]) -> list[_Followed]:
        """Pairs instances with tracks, the closest pairs first."""
        diagonal = float(np.hypot(*self._geometry.size))
        pairs = sorted(
            (distance + (0 if followed.serial in self._ids else MATCH / 2), number, index)
            for number, instance in enumerate(instances)
            for index, followed in enumerate(self._open)
            if (distance := _distance(instance, followed.instance) / diagonal)
            <= MATCH + MATCH_A_SECOND * min(1.0, time_s - followed.end_s)
        )
        matches: dict[int, int] = {}
        for _, number, index in pairs:
            if number not in matches and index not in matches.values():
                matches[number] = index

        seen = []
        for number, instance in enumerate(instances):
            followed = self._open[matches[number]] if number in matches else self._begin(time_s, instance)
            followed.instance, followed.end_s = instance, time_s
            width, height = self._geometry.size
            followed.bearing += complex(instance.base.real / width - 0.5, instance.base.imag / height - 0.5)
            if instance.tip_in_view:
                followed.path.add(time_s, self._displayed(instance.tip))
            else:
                followed.path.lift()
            seen.append(followed)
        return seen

    def _begin(self, time_s: float, instance: Instance) -> _Followed:
        self._serials += 1
        path = TipPath(float(np.hypot(*self._geometry.box[2:])))
        self._open.append(_Followed(self._serials, instance, time_s, time_s, path))
        return self._open[-1]

    def _credit(self, seconds: float) -> None:
        """Gives the newest frame's time to what was in it."""
        count = len(self._seen or [])
        self._held_s = [held + seconds for held in (self._held_s + [0.0] * count)[:count]]
        if self._seen is None:
            return
        self._time_by_count += [0.0] * (count + 1 - len(self._time_by_count))
        self._time_by_count[count] += seconds
        self._max_count = max(self._max_count, sum(held >= LEAST_SEEN_S for held in self._held_s))
        for followed in self._seen:
            followed.in_view_s += seconds
            if followed.in_view_s >= LEAST_SEEN_S and followed.serial not in self._ids:
                self._ids[followed.serial] = len(self._ids) + 1, SIDES[round(phase(followed.bearing) / (pi / 4))]

    def _close(self, followed: _Followed) -> None:
        self._open.remove(followed)
        if followed.serial in self._ids:
            path = followed.path
            path.lift()
            number, entry = self._ids[followed.serial]
            self._tracks.append(
                Track(
                    id=number,
                    start_s=followed.start_s,
                    end_s=followed.end_s,
                    in_view_s=followed.in_view_s,
                    entry=entry,
                    **_motion(path.path_px, path.idle_s, path.followed_s),
                )
            )

    def _displayed(self, point: complex) -> complex:
        return complex(*self._geometry.to_display(point.real, point.imag))


def _distance(one: Instance, other: Instance) -> float:
    """The base counts most: it is held by its port, while the tip darts about and is often hidden."""
    return 0.7 * abs(one.base - other.base) + 0.3 * abs(one.tip - other.tip)


def _motion(path_px: float, idle_s: float, followed_s: float) -> dict[str, float]:
    if not followed_s:
        return {"followed_s": 0}
    return {"path_px": path_px, "mean_speed_px_s": path_px / followed_s, "idle_s": idle_s, "followed_s": followed_s}
