"""frames.csv, thinned to what a timeline can draw, without losing a peak."""

import csv
import math
from array import array
from collections.abc import Iterable

import numpy as np
from pydantic import Field

from ml.analysis.report.curves import Curve
from ml.result import Result

MOST_POINTS = 2**14  # every frame of ten minutes, or about one a second of four hours
COLUMNS = ("time_s", "blood_occupancy", "instrument_count")


class Timeline(Result):
    """Each point stands for the analysed frames from its time to the next. It is null if none was measured."""

    time_s: list[float] = Field(description="Of its first frame.")
    blood_low: list[float | None] = Field(description="The least share of the field under blood.")
    blood_high: list[float | None] = Field(description="The greatest share.")
    instruments: list[float | None] = Field(description="The mean number in view.")

    def peak_s(self, start_s: float, end_s: float) -> float:
        """When most blood was in view between two times."""
        first, stop = np.searchsorted(self.time_s, start_s), np.searchsorted(self.time_s, end_s, side="right")
        highs = [high or 0 for high in self.blood_high[first:stop]]
        return self.time_s[first + int(np.argmax(highs))] if any(highs) else (start_s + end_s) / 2

    def curves(self, points: int) -> dict[str, Curve]:
        """Thinner still, and keyed as the PDF's charts take them."""
        times, low, high, count = np.array([self.time_s, self.blood_low, self.blood_high, self.instruments], float)
        times, low, high, count = _thinned(times, low, high, count, points)
        return {"blood_occupancy": Curve(times, low, high, high), "instrument_count": Curve(times, *[count] * 3)}


def read_timeline(frames_csv: Iterable[str]) -> Timeline:
    rows, values = csv.reader(frames_csv), array("d")
    places = list(map(next(rows).index, COLUMNS))
    for row in rows:
        values.extend([float(row[place] or "nan") for place in places])
    times, blood, count = np.reshape(values, (-1, len(COLUMNS))).T
    times, low, high, count = _thinned(times, blood, blood, count, MOST_POINTS)
    return Timeline(
        time_s=times.tolist(), blood_low=_listed(low, 4), blood_high=_listed(high, 4), instruments=_listed(count, 1)
    )


def _thinned(
    times: np.ndarray, low: np.ndarray, high: np.ndarray, count: np.ndarray, points: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    firsts = np.arange(0, len(times), math.ceil(len(times) / points))
    known = np.add.reduceat(~np.isnan(count), firsts, dtype=int)
    mean = np.add.reduceat(np.nan_to_num(count), firsts) / np.where(known, known, np.nan)
    return times[firsts], np.fmin.reduceat(low, firsts), np.fmax.reduceat(high, firsts), mean


def _listed(values: np.ndarray, decimals: int) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(decimals).tolist()]
