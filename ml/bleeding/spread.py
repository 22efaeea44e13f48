"""Tells blood that spreads from blood that merely comes into the picture.

The present is compared with several moments of the past, laid over it by the camera's motion. Only tissue that was in
sight both times counts, which rules out pans, zooms, cuts and instruments that slide off a pool. New blood must hold
for several snapshots and must have turned the picture redder, which rules out a mask that flickers. It must lie where
the tissue stayed put, which rules out a pool that is laid bare. What a place lost is taken from what it gained.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ml.bleeding.grid import Grid, distance_to, largest_part, move, parts, points_of, widen
from ml.bleeding.history import HOLD, History, Moment, Snapshot
from ml.bleeding.observation import Observation
from ml.bleeding.thresholds import Thresholds

LAGS_S = (1.0, 3.0, 9.0, 27.0)  # the short ones catch a burst in a restless scene, the long ones an ooze
MEMORY_S = LAGS_S[-1] + 3
CONFIRM_S = 0.5  # every snapshot of so long must agree: tissue that is prodded bares blood only for a moment
REACH = 2  # pixels of the coarse grid: blood this near is in the same place
LEAST_TISSUE = 0.1  # of the picture, to judge the light by
LEAST_RED = 6  # levels above green


@dataclass(frozen=True)
class Spread:
    """Growth in one place, in pixels of the coarse grid."""

    start_s: float  # a snapshot just before it
    end_s: float
    place: np.ndarray  # mask, in the present picture
    points: np.ndarray  # a sample of the new blood, in the present picture
    reached_s: np.ndarray  # when blood came to each of them
    origin: np.ndarray  # points where the new blood first lay, in the present picture
    first_origin: np.ndarray  # the same, in the picture at start_s


class SpreadFinder:
    def __init__(self, grid: Grid, thresholds: Thresholds, memory_s: float = MEMORY_S) -> None:
        self._history = History(grid, memory_s)
        self._thresholds = thresholds
        self._least = thresholds.growth * grid.field_area
        self._most_drift = thresholds.drift * min(grid.size)
        self._earlier: list[tuple[float, np.ndarray]] = []  # where the last snapshots found spreading

    def add(self, seen: Observation) -> list[Spread] | None:
        """What has spread lately, shortest lag first; None between snapshots."""
        if not self._history.add(seen):
            return None
        found = self._compare(seen.time_s)
        self._earlier = [(at, places) for at, places in self._earlier if seen.time_s - at <= CONFIRM_S]
        confirmed = [one for one in found if all((one.place & places).any() for _, places in self._earlier)]
        self._earlier.append((seen.time_s, np.any([one.place for one in found], axis=0)))
        return confirmed

    def _compare(self, time_s: float) -> list[Spread]:
        snapshots = self._history.snapshots
        if len(snapshots) < 2 * HOLD or np.count_nonzero(self._history.now.blood) < self._least:
            return []
        times = [snapshot.time_s for snapshot in snapshots[:-HOLD]]
        pasts = {max(HOLD, bisect_right(times, time_s - lag)) - 1 for lag in LAGS_S}
        return [
            spread
            for past in sorted(pasts, reverse=True)
            for growth in self._growth(snapshots[past:])
            if (spread := self._trace(*growth, snapshots[past:]))
        ]

    def _growth(self, since: list[Snapshot]) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """Each place that grew enough since the first of the snapshots: its mask, its new blood, its net growth."""
        then, now = self._history.then(since[0]), self._history.now
        seen, was, stays = then.seen & now.seen, then.blood, now.blood
        gain = seen & stays & ~widen(was, 1)  # an outline may wander by a pixel
        in_colour = has_red(then.red, then.green) or has_red(now.red, now.green)
        if self._thresholds.reddening and in_colour and np.count_nonzero(gain) >= self._least:
            gain &= _reddened(then, now, self._thresholds.reddening)
        if np.count_nonzero(gain) < self._least:
            return
        # Tissue that moved may have laid bare a strip as wide as its move.
        sure = gain & (self._history.drift(since[1:]) < np.minimum(distance_to(~stays), self._most_drift))
        count, labels = parts(widen(was | stays, REACH))
        loss = seen & was & ~widen(stays, 1)
        gained, lost, left = (np.bincount(labels[mask], minlength=count) for mask in (sure, loss, stays))
        net = gained - lost - lost[left == 0].sum()  # blood that is gone from one place may be that found in another
        for label in np.flatnonzero(net >= self._least):
            place = labels == label
            yield place & stays, place & gain, int(net[label])

    def _trace(self, place: np.ndarray, gain: np.ndarray, net: int, snapshots: list[Snapshot]) -> Spread | None:
        """Follows new blood back through the snapshots, to when and where its last unbroken rise began."""
        points, times = _sample(gain, 300), np.array([snapshot.time_s for snapshot in snapshots])
        blood = self._history.blood_at(points, snapshots)
        cover = np.maximum.accumulate(blood.mean(axis=1))
        # A pool that has stopped may still creep onto these points; then the blood around them no longer rises.
        around = self._history.blood_at(_sample(widen(place, 2 * REACH), 2000), snapshots).mean(axis=1)
        end = min(_nearly_done(cover), _nearly_done(around))
        start = _last_pause(times[: end + 1], cover[: end + 1], self._thresholds.pause_s)
        if (cover[end] - cover[start]) * net < 0.7 * self._least:
            return None
        # Where blood has lain longest is where it came from.
        age = np.where(blood[start] > 0.5, 0, blood[start:].sum(axis=0))
        first = np.zeros_like(gain)
        first[tuple(points[age >= np.quantile(age, 0.85)].T[::-1])] = True
        origin = points_of(first & largest_part(widen(first, REACH)))
        reached_s = times[-1] - np.diff(times) @ blood[1:]
        end = min(end + 1, len(times) - 1)  # a snapshot is a mean, which blunts the end
        first_origin = move(origin, np.linalg.inv(snapshots[start].to_now))
        return Spread(float(times[start]), float(times[end]), place, points, reached_s, origin, first_origin)


def _reddened(then: Moment, now: Moment, by: float) -> np.ndarray:
    """Where green ÷ red fell, and by more than a change of the light or clearing smoke explains.

    Those change all tissue alike, so the past is also judged with its tissue's mean and contrast made the present's.
    """
    pale = _paleness(then.red, then.green)
    tissue = then.seen & now.seen & ~then.blood & ~now.blood
    if tissue.mean() > LEAST_TISSUE:
        red, green = (
            np.maximum(
                (old - old[tissue].mean()) * (new[tissue].std() + 1) / (old[tissue].std() + 1) + new[tissue].mean(), 0
            )
            for old, new in ((then.red, now.red), (then.green, now.green))
        )
        pale = np.minimum(pale, _paleness(red, green))
    return _paleness(now.red, now.green) < (1 - by) * pale


def has_red(red: np.ndarray, green: np.ndarray) -> bool:
    """Return False for a grey or fluorescence image, whose colour says nothing about blood."""
    return bool((red - green > LEAST_RED).any())


def _paleness(red: np.ndarray, green: np.ndarray) -> np.ndarray:
    return (green + 2) / (red + 2)


def _sample(mask: np.ndarray, most: int) -> np.ndarray:
    """Some of its points, scattered evenly."""
    points = points_of(mask)
    return points[np.linspace(0, len(points) - 1, min(most, len(points))).astype(int)]


def _nearly_done(series: np.ndarray) -> int:
    """The index at which a rise first came close to its present level."""
    return int(np.argmax(series >= series[0] + 0.93 * (series[-1] - series[0])))


def _last_pause(times: np.ndarray, cover: np.ndarray, pause_s: float) -> int:
    """The last index at which `cover` had stood still for `pause_s`, or 0."""
    still = cover - np.interp(times - pause_s, times, cover) < min(0.01 * pause_s, 0.03)
    return int(np.flatnonzero(still[:-1]).max(initial=0))
