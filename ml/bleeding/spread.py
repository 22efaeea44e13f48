"""Distinguishes spreading blood from blood that only comes into view.

The current frame is compared with several past moments, aligned by camera motion. Only tissue visible at both times
counts, which rules out pans, zooms, cuts and instruments moving off a pool. New blood must last for several snapshots
and make the image redder, which rules out mask flicker. The tissue under it must not have moved, which rules out an
uncovered pool. Blood lost in a place is subtracted from the blood gained there.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ml.bleeding.grid import Grid, dilate, distance_to, label_components, largest_blob, mask_points, warp_points
from ml.bleeding.history import HOLD, History, Moment, Snapshot
from ml.bleeding.observation import Observation
from ml.bleeding.thresholds import Thresholds

LAGS_S = (1.0, 3.0, 9.0, 27.0)  # short lags detect a burst in a moving scene, and long lags detect an ooze
MEMORY_S = LAGS_S[-1] + 3
CONFIRM_S = 0.5  # all snapshots in this time must agree, since pushed tissue uncovers blood only briefly
REACH = 2  # pixels of the coarse grid: blood this near is in the same place
MIN_TISSUE = 0.1  # fraction of the frame needed to estimate a change in lighting
MIN_REDNESS = 6  # levels above green


@dataclass(frozen=True)
class Spread:
    """Growth in one place, in pixels of the coarse grid."""

    start_s: float  # time of the last snapshot before the growth
    end_s: float
    place: np.ndarray  # mask, in the current frame
    points: np.ndarray  # a sample of the new blood, in the current frame
    reached_s: np.ndarray  # when blood reached each point
    origin: np.ndarray  # points where the new blood first appeared, in the current frame
    first_origin: np.ndarray  # the same points, in the frame at start_s


class SpreadFinder:
    def __init__(self, grid: Grid, thresholds: Thresholds, memory_s: float = MEMORY_S) -> None:
        self._history = History(grid, memory_s)
        self._thresholds = thresholds
        self._min_growth = thresholds.growth * grid.field_area
        self._max_drift = thresholds.drift * min(grid.size)
        self._earlier: list[tuple[float, np.ndarray]] = []  # where the last snapshots found spreading

    def add(self, observation: Observation) -> list[Spread] | None:
        """Add an observation. Return recent spreads, shortest lag first, or None if no snapshot was taken."""
        if not self._history.add(observation):
            return None
        found = self._find_spreads(observation.time_s)
        self._earlier = [(at, places) for at, places in self._earlier if observation.time_s - at <= CONFIRM_S]
        confirmed = [one for one in found if all((one.place & places).any() for _, places in self._earlier)]
        self._earlier.append((observation.time_s, np.any([one.place for one in found], axis=0)))
        return confirmed

    def _find_spreads(self, time_s: float) -> list[Spread]:
        """Return the regions where blood has grown, compared with the snapshot at each of LAGS_S before."""
        snapshots = self._history.snapshots
        if len(snapshots) < 2 * HOLD or np.count_nonzero(self._history.now.blood) < self._min_growth:
            return []
        times = [snapshot.time_s for snapshot in snapshots[:-HOLD]]
        pasts = {max(HOLD, bisect_right(times, time_s - lag)) - 1 for lag in LAGS_S}
        return [
            spread
            for past in sorted(pasts, reverse=True)
            for growth in self._find_growth(snapshots[past:])
            if (spread := self._trace_origin(*growth, snapshots[past:]))
        ]

    def _find_growth(self, since: list[Snapshot]) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        """Yield the mask, new blood and net growth of each place that grew enough since the first snapshot."""
        past, now = self._history.moment_at(since[0]), self._history.now
        visible, was, stays = past.visible & now.visible, past.blood, now.blood
        gain = visible & stays & ~dilate(was, 1)  # an outline may wander by a pixel
        in_colour = has_red(past.red, past.green) or has_red(now.red, now.green)
        if self._thresholds.reddening and in_colour and np.count_nonzero(gain) >= self._min_growth:
            gain &= _reddened_mask(past, now, self._thresholds.reddening)
        if np.count_nonzero(gain) < self._min_growth:
            return
        # Moving tissue can uncover a strip as wide as the distance it moved.
        sure = gain & (self._history.drift(since[1:]) < np.minimum(distance_to(~stays), self._max_drift))
        count, labels = label_components(dilate(was | stays, REACH))
        loss = visible & was & ~dilate(stays, 1)
        gained, lost, left = (np.bincount(labels[mask], minlength=count) for mask in (sure, loss, stays))
        net = gained - lost - lost[left == 0].sum()  # blood lost in one place may have moved to another
        for label in np.flatnonzero(net >= self._min_growth):
            place = labels == label
            yield place & stays, place & gain, int(net[label])

    def _trace_origin(self, place: np.ndarray, gain: np.ndarray, net: int, snapshots: list[Snapshot]) -> Spread | None:
        """Trace new blood back through the snapshots, to find when and where its last continuous rise began."""
        points, times = _sample_points(gain, 300), np.array([snapshot.time_s for snapshot in snapshots])
        blood = self._history.blood_at(points, snapshots)
        cover = np.maximum.accumulate(blood.mean(axis=1))
        # A pool that stopped growing may still shift onto these points, so check the surrounding blood too.
        around = self._history.blood_at(_sample_points(dilate(place, 2 * REACH), 2000), snapshots).mean(axis=1)
        end = min(_rise_end(cover), _rise_end(around))
        start = _last_pause(times[: end + 1], cover[: end + 1], self._thresholds.pause_s)
        if (cover[end] - cover[start]) * net < 0.7 * self._min_growth:
            return None
        # The origin is where blood has been present longest.
        age = np.where(blood[start] > 0.5, 0, blood[start:].sum(axis=0))
        first = np.zeros_like(gain)
        first[tuple(points[age >= np.quantile(age, 0.85)].T[::-1])] = True
        origin = mask_points(first & largest_blob(dilate(first, REACH)))
        reached_s = times[-1] - np.diff(times) @ blood[1:]
        end = min(end + 1, len(times) - 1)  # a snapshot is an average, which blurs the end
        first_origin = warp_points(origin, np.linalg.inv(snapshots[start].to_now))
        return Spread(float(times[start]), float(times[end]), place, points, reached_s, origin, first_origin)


def _reddened_mask(past: Moment, now: Moment, by: float) -> np.ndarray:
    """Return the mask where green ÷ red fell by more than lighting or clearing smoke can explain."""
    before, after = np.dstack([past.red, past.green]), np.dstack([now.red, now.green])
    matched = match_lighting(before, after, past.visible & now.visible & ~past.blood & ~now.blood)
    return _green_red_ratio(after) < (1 - by) * np.minimum(_green_red_ratio(before), _green_red_ratio(matched))


def match_lighting(earlier: np.ndarray, later: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Give an earlier image the later one's mean and contrast on tissue, undoing a change of light or of smoke."""
    if tissue.mean() <= MIN_TISSUE:
        return earlier
    before, after = earlier[tissue], later[tissue]
    gain = (after.std(axis=0) + 1) / (before.std(axis=0) + 1)
    return np.maximum((earlier - before.mean(axis=0)) * gain + after.mean(axis=0), 0)


def has_red(red: np.ndarray, green: np.ndarray) -> bool:
    """Return False for a grey or fluorescence image, whose colour says nothing about blood."""
    return bool((red - green > MIN_REDNESS).any())


def _green_red_ratio(colour: np.ndarray) -> np.ndarray:
    return (colour[..., 1] + 2) / (colour[..., 0] + 2)


def _sample_points(mask: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced points of the mask."""
    points = mask_points(mask)
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)]


def _rise_end(series: np.ndarray) -> int:
    """Return the first index at which the series had completed 93 % of its rise."""
    return int(np.argmax(series >= series[0] + 0.93 * (series[-1] - series[0])))


def _last_pause(times: np.ndarray, cover: np.ndarray, pause_s: float) -> int:
    """Return the last index at which `cover` had been flat for `pause_s`, or 0."""
    still = cover - np.interp(times - pause_s, times, cover) < min(0.01 * pause_s, 0.03)
    return int(np.flatnonzero(still[:-1]).max(initial=0))
