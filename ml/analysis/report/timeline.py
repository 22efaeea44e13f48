"""Downsamples frames.csv for a timeline, without losing peaks."""

import csv
import math
from array import array
from collections.abc import Iterable

import numpy as np
from pydantic import Field

from ml.analysis.report.curves import Curve
from ml.result import Result

MAX_POINTS = 2**14  # every frame of ten minutes, or about one a second of four hours
TIMELINE_COLUMNS = ("time_s", "blood_occupancy", "instrument_count")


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
