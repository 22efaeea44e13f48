"""Turns the stamps of a file's packets into frame numbers and times that start at 0 and only rise."""

from typing import NamedTuple

import numpy as np

LEAST_STEP_S = 1e-4
STEP_BACK_S = 0.1  # less than this is jitter


class Timeline(NamedTuple):
    numbers: np.ndarray  # of each packet's frame, in the order shown
    times: np.ndarray  # of each frame
    jumps: np.ndarray  # the times at which the clock leapt forwards, and the gap was closed


def lay_out(shown: np.ndarray, decoded: np.ndarray, step_s: float, longest_gap_s: float) -> Timeline:
    """Takes each packet's presentation and decoding times in seconds, NaN where it has none.

    Where the clock steps back, or leaps by more than `longest_gap_s`, the frames go on at their usual interval.
    `step_s` is that interval by the header, for when the stamps cannot tell.
    """
    shown = _filled(np.where(np.isnan(shown), decoded, shown), step_s)
    decoded = shown if np.isnan(decoded).all() else _filled(decoded, step_s)
    run = np.cumsum(np.diff(decoded, prepend=decoded[0]) < -STEP_BACK_S)
    order = np.lexsort((shown, run))
    steps = np.diff(shown[order])
    leapt = steps > longest_gap_s
    broken = leapt | (np.diff(run[order]) > 0)
    steps[broken] = step_s if broken.all() else np.median(steps[~broken])
    times = np.concatenate([[0], np.cumsum(np.maximum(steps, LEAST_STEP_S))]).round(6)
    return Timeline(np.argsort(order), times, times[1:][leapt])


def _filled(stamps: np.ndarray, step_s: float) -> np.ndarray:
    """Counts on from the last known stamp, or back from the first."""
    places = np.arange(len(stamps))
    known = ~np.isnan(stamps)
    if not known.any():
        return places * step_s
    anchors = np.maximum.accumulate(np.where(known, places, known.argmax()))
    return stamps[anchors] + (places - anchors) * step_s
