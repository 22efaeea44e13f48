"""Time series, downsampled to a bounded number of points without losing peaks."""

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
BUFFER_ROWS = 128  # rows buffered before they are merged into the bins
_figures_of = itemgetter(*map(FRAME_COLUMNS.index, FIGURES))


class Curve(NamedTuple):
    """The minimum, mean and maximum in each time bin that has a frame; NaN where nothing was measured."""

    time_s: np.ndarray
    low: np.ndarray
    mean: np.ndarray
    high: np.ndarray


class Curves:
    """Collects time series in at most `points` time bins, doubling the bin length when they are full."""

    def __init__(self, points: int = 256) -> None:
        self._points = points
        self._bin_s = 1 / 64
        self._start_s: float | None = None
        self._buffer = array("d")
        self._bins = np.empty(0, np.int64)
        # Low, high, sum and count, by bin and column. The first column is the time since the start.
        self._stats = np.empty((4, 0, 1 + len(FIGURES)), np.float32)

    def add(self, row: FrameRow) -> None:
        """Add the next row. Rows must be in time order."""
        if self._start_s is None:
            self._start_s = row.time_s
        self._buffer.append(row.time_s - self._start_s)
        self._buffer.extend([nan if figure is None else figure for figure in _figures_of(row.flat())])
        if len(self._buffer) >= BUFFER_ROWS * self._stats.shape[2]:
            self._flush()

    def __getitem__(self, figure: str) -> Curve:
        self._flush()
        low, high, total, count = self._stats
        mean = np.divide(total, count, out=np.full(total.shape, nan), where=count > 0)
        column = 1 + FIGURES.index(figure)
        return Curve(mean[:, 0] + (self._start_s or 0), low[:, column], mean[:, column], high[:, column])

    def _flush(self) -> None:
        if not self._buffer:
            return
        rows = np.array(self._buffer).reshape(-1, self._stats.shape[2])
        self._buffer = array("d")
        while rows[-1, 0] >= self._points * self._bin_s:
            self._bin_s *= 2
            self._bins //= 2
        bins = np.concatenate([self._bins, (rows[:, 0] // self._bin_s).astype(np.int64)])
        stats = np.concatenate([self._stats, [rows, rows, np.nan_to_num(rows), ~np.isnan(rows)]], 1, dtype=np.float32)
        self._bins, starts = np.unique(bins, return_index=True)
        reducers = (np.fmin, np.fmax, np.add, np.add)
        self._stats = np.array([reducer.reduceat(stat, starts) for reducer, stat in zip(reducers, stats, strict=True)])
