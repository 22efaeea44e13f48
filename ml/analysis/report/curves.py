"""Time series, downsampled to a bounded number of points without losing peaks."""

import csv
import math
from array import array
from collections.abc import Iterable
from math import nan
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from pydantic import Field

from ml.analysis.report.types import FRAME_COLUMNS, FrameRow
from ml.result import Result

MAX_POINTS = 2**14  # every frame of ten minutes, or about one a second of four hours
TIMELINE_COLUMNS = ("time_s", "blood_occupancy", "instrument_count")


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
        """Merge the buffered rows into each bin's minimum, maximum, sum and count."""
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


class Timeline(Result):
    """Each point covers the analysed frames from its time to the next point's. Null means none was measured."""

    time_s: list[float] = Field(description="The time of each point's first frame.")
    blood_low: list[float | None] = Field(description="The minimum share of the field covered by blood.")
    blood_high: list[float | None] = Field(description="The maximum share of the field covered by blood.")
    instruments: list[float | None] = Field(description="The mean number of instruments in view.")

    def peak_s(self, start_s: float, end_s: float) -> float:
        """Return the time of the highest blood occupancy in a range, or the range's middle if there is no blood."""
        first, stop = np.searchsorted(self.time_s, start_s), np.searchsorted(self.time_s, end_s, side="right")
        highs = [high or 0 for high in self.blood_high[first:stop]]
        return self.time_s[first + int(np.argmax(highs))] if any(highs) else (start_s + end_s) / 2

    def curves(self, points: int) -> dict[str, Curve]:
        """Return the curves downsampled to `points`, with the keys that the PDF's charts use."""
        times, low, high, count = np.array([self.time_s, self.blood_low, self.blood_high, self.instruments], float)
        times, low, high, count = _downsample(times, low, high, count, points)
        return {"blood_occupancy": Curve(times, low, high, high), "instrument_count": Curve(times, *[count] * 3)}


def read_timeline(frames_csv: Iterable[str]) -> Timeline:
    rows, values = csv.reader(frames_csv), array("d")
    columns = list(map(next(rows).index, TIMELINE_COLUMNS))
    for row in rows:
        values.extend([float(row[column] or "nan") for column in columns])
    times, blood, count = np.reshape(values, (-1, len(TIMELINE_COLUMNS))).T
    times, low, high, count = _downsample(times, blood, blood, count, MAX_POINTS)
    lows, highs, counts = _to_json_list(low, 4), _to_json_list(high, 4), _to_json_list(count, 1)
    return Timeline(time_s=times.tolist(), blood_low=lows, blood_high=highs, instruments=counts)


def _downsample(
    times: np.ndarray, low: np.ndarray, high: np.ndarray, count: np.ndarray, points: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    firsts = np.arange(0, len(times), math.ceil(len(times) / points))
    known = np.add.reduceat(~np.isnan(count), firsts, dtype=int)
    mean = np.add.reduceat(np.nan_to_num(count), firsts) / np.where(known, known, np.nan)
    return times[firsts], np.fmin.reduceat(low, firsts), np.fmax.reduceat(high, firsts), mean


def _to_json_list(values: np.ndarray, decimals: int) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(decimals).tolist()]
