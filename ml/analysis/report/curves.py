"""Figures over time, thinned to a bounded number of points without losing a peak."""

from array import array
from math import nan
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ml.analysis.report.types import FRAME_COLUMNS, FrameRow

FIGURES = (
    "blood_occupancy",
    "blood_rate_px_s",
    "temporal_iou",
    "area_change_ratio",
    "flow_mean_px",
    "flow_p95_px",
    "instrument_count",
)
BATCH = 128  # rows that wait to be folded in at once
_figures_of = itemgetter(*map(FRAME_COLUMNS.index, FIGURES))


class Curve(NamedTuple):
    """One value for each slice of time that holds a frame; NaN where nothing in it was measured."""

    time_s: np.ndarray
    low: np.ndarray
    mean: np.ndarray
    high: np.ndarray


class Curves:
    """Keeps at most `points` slices of time, and doubles their length whenever they run out."""

    def __init__(self, points: int = 256) -> None:
        self._points = points
        self._slice_s = 1 / 64
        self._start_s: float | None = None
        self._waiting = array("d")
        self._slices = np.empty(0, np.int64)
        # Low, high, sum and count, by slice and column. The first column is the time since the start.
        self._stats = np.empty((4, 0, 1 + len(FIGURES)), np.float32)

    def add(self, row: FrameRow) -> None:
        """Rows come in order of time."""
        if self._start_s is None:
            self._start_s = row.time_s
        self._waiting.append(row.time_s - self._start_s)
        self._waiting.extend([nan if figure is None else figure for figure in _figures_of(row.flat())])
        if len(self._waiting) >= BATCH * self._stats.shape[2]:
            self._fold()

    def __getitem__(self, figure: str) -> Curve:
        self._fold()
        low, high, total, count = self._stats
        mean = np.divide(total, count, out=np.full(total.shape, nan), where=count > 0)
        column = 1 + FIGURES.index(figure)
        return Curve(mean[:, 0] + (self._start_s or 0), low[:, column], mean[:, column], high[:, column])

    def _fold(self) -> None:
        if not self._waiting:
            return
        rows = np.array(self._waiting).reshape(-1, self._stats.shape[2])
        self._waiting = array("d")
        while rows[-1, 0] >= self._points * self._slice_s:
            self._slice_s *= 2
            self._slices //= 2
        slices = np.concatenate([self._slices, (rows[:, 0] // self._slice_s).astype(np.int64)])
        stats = np.concatenate([self._stats, [rows, rows, np.nan_to_num(rows), ~np.isnan(rows)]], 1, dtype=np.float32)
        self._slices, starts = np.unique(slices, return_index=True)
        joins = (np.fmin, np.fmax, np.add, np.add)
        self._stats = np.array([join.reduceat(stat, starts) for join, stat in zip(joins, stats, strict=True)])
