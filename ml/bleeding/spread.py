"""Tells blood that spreads from blood that merely comes into the picture.

The present is compared with several moments of the past, laid over it by the camera's motion. Only tissue that was in
sight both times counts, which rules out pans, zooms, cuts and instruments that slide off a pool. New blood must hold
for several snapshots and must have turned the picture redder, which rules out a mask that flickers. What a place lost
is taken from what it gained, which rules out a stain on tissue that is moved.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ml.bleeding.grid import Grid, largest_part, move, parts, points_of, widen
from ml.bleeding.history import BLOOD, GREEN, RED, SEEN, History, Snapshot
from ml.bleeding.observation import Observation
from ml.bleeding.thresholds import Thresholds

LAGS_S = (1.0, 3.0, 9.0, 27.0)  # the short ones catch a burst in a restless scene, the long ones an ooze
MEMORY_S = LAGS_S[-1] + 3
HOLD = 3  # snapshots
REACH = 2  # pixels of the coarse grid: blood this near is in the same place
MOST_SAMPLES = 200


@dataclass(frozen=True)
class Spread:
    """Growth in one place, in pixels of the coarse grid."""

    start_s: float  # a snapshot just before it
    end_s: float
    place: np.ndarray  # mask, in the present picture
    newest: np.ndarray  # points that it reached last, in the present picture
    origin: np.ndarray  # points where the new blood first lay, in the present picture
    first_origin: np.ndarray  # the same, in the picture at start_s


class SpreadFinder:
    def __init__(self, grid: Grid, thresholds: Thresholds, memory_s: float = MEMORY_S) -> None:
        self._history = History(grid, memory_s)
        self._thresholds = thresholds
        self._least = thresholds.growth * grid.field_area

    def add(self, seen: Observation) -> list[Spread] | None:
        """What has spread lately, shortest lag first; None between snapshots."""
        if not self._history.add(seen):
            return None
        snapshots = self._history.snapshots
        if len(snapshots) < 2 * HOLD or snapshots[-1].layers[..., BLOOD].sum() < self._least:
            return []
        now = self._history.aligned(snapshots[-HOLD:])
        times = [snapshot.time_s for snapshot in snapshots[:-HOLD]]
        ends = {max(HOLD, int(np.searchsorted(times, seen.time_s - lag, "right"))) for lag in LAGS_S}
        found = []
        for end in sorted(ends, reverse=True):
            for place, gain, net in self._growth(self._history.aligned(snapshots[end - HOLD : end]), now):
                if spread := self._trace(place, gain, net, snapshots[end - 1 :]):
                    found.append(spread)
        return found

    def _growth(self, then: np.ndarray, now: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """Each place that grew enough: its mask, its new blood, and its net growth."""
        seen = (then[SEEN].min(axis=0) > 0.9) & (now[SEEN].min(axis=0) > 0.9)
        was, stays = seen & (then[BLOOD].max(axis=0) > 0.5), seen & (now[BLOOD].min(axis=0) > 0.5)
        gain = stays & ~was
        if reddening := self._thresholds.reddening:
            gain &= _paleness(now) < (1 - reddening) * _paleness(then)
        if np.count_nonzero(gain) < self._least:
            return
        count, labels = parts(widen(was | stays, REACH))
        gained, lost, held = (np.bincount(labels[mask], minlength=count) for mask in (gain, was & ~stays, was))
        net = gained - lost
        for label in np.flatnonzero(net >= np.maximum(self._least, self._thresholds.relative_growth * held)):
            place = labels == label
            yield place & stays, place & gain, int(net[label])

    def _trace(self, place: np.ndarray, gain: np.ndarray, net: int, snapshots: list[Snapshot]) -> Spread | None:
        """Follows new blood back through the snapshots, to when and where its last unbroken rise began."""
        points = points_of(gain)
        points = points[:: -(-len(points) // MOST_SAMPLES)]
        to_then = np.linalg.inv([snapshot.to_now for snapshot in snapshots])
        last_pixel = np.subtract(self._history.grid.size, 1)
        blood = np.empty((len(snapshots), len(points)))
        for row, snapshot, motion in zip(blood, snapshots, to_then, strict=True):
            x, y = np.clip(move(points, motion).round(), 0, last_pixel).astype(int).T
            row[:] = snapshot.layers[y, x, BLOOD]
        times, cover = np.array([snapshot.time_s for snapshot in snapshots]), blood.mean(axis=1)
        start, end = _last_rise(times, cover, self._thresholds.pause_s)
        if (cover[end] - cover[start]) * net < 0.7 * self._least:
            return None
        # Where blood has lain longest is where it came from.
        age = np.where(blood[start] > 0.5, 0, blood[start:].sum(axis=0))
        first = np.zeros_like(gain)
        first[tuple(points[age >= np.quantile(age, 0.85)].T[::-1])] = True
        origin = points_of(first & largest_part(widen(first, REACH)))
        newest = points[age <= np.quantile(age, 0.15)]
        start, end = max(start - 1, 0), min(end + 1, len(times) - 1)  # a snapshot is a mean, which blunts both ends
        return Spread(float(times[start]), float(times[end]), place, newest, origin, move(origin, to_then[start]))


def _paleness(layers: np.ndarray) -> np.ndarray:
    """Green ÷ red: blood absorbs green, and the ratio does not change with the light's strength."""
    return (layers[GREEN].mean(axis=0) + 2) / (layers[RED].mean(axis=0) + 2)


def _last_rise(times: np.ndarray, cover: np.ndarray, pause_s: float) -> tuple[int, int]:
    """The first and last index of the rise that brought `cover` to its present level, with no pause in it."""
    cover = np.maximum.accumulate(cover)
    end = int(np.argmax(cover >= 0.93 * cover[-1]))
    level = cover - np.interp(times - pause_s, times, cover) < 0.03
    return max(np.flatnonzero(level[:end]), default=0), end
