"""Conversion of packet timestamps to frame numbers and increasing times."""

from typing import NamedTuple

import numpy as np

MIN_STEP_S = 1e-4
STEP_BACK_S = 0.1  # less than this is jitter


class Timeline(NamedTuple):
    numbers: np.ndarray  # each packet's frame number, in display order
    times: np.ndarray  # of each frame
    jumps: np.ndarray  # the times at which a forward jump of the clock was removed


def lay_out(pts: np.ndarray, dts: np.ndarray, step_s: float, longest_gap_s: float) -> Timeline:
    """Return frame numbers and increasing times from 0, given packet timestamps in seconds (NaN if missing).

    Where the clock steps back, or jumps by more than `longest_gap_s`, frames continue at their median interval.
    `step_s` is the header's frame interval, used if the timestamps give none.
    """
    pts = _fill_timestamps(np.where(np.isnan(pts), dts, pts), step_s)
    dts = pts if np.isnan(dts).all() else _fill_timestamps(dts, step_s)
    run = np.cumsum(np.diff(dts, prepend=dts[0]) < -STEP_BACK_S)
    order = np.lexsort((pts, run))
    steps = np.diff(pts[order])
    jumped = steps > longest_gap_s
    broken = jumped | (np.diff(run[order]) > 0)
    steps[broken] = step_s if broken.all() else np.median(steps[~broken])
    times = np.concatenate([[0], np.cumsum(np.maximum(steps, MIN_STEP_S))]).round(6)
    return Timeline(np.argsort(order), times, times[1:][jumped])


def _fill_timestamps(timestamps: np.ndarray, step_s: float) -> np.ndarray:
    """Fill in missing timestamps by counting on from the last known one, or back from the first."""
    positions = np.arange(len(timestamps))
    known = ~np.isnan(timestamps)
    if not known.any():
        return positions * step_s
    anchors = np.maximum.accumulate(np.where(known, positions, known.argmax()))
    return timestamps[anchors] + (positions - anchors) * step_s
