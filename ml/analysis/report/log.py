"""Writes frames.csv row by row, and accumulates the totals that the report needs."""

import csv
from collections import Counter
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from ml.analysis.report.curves import Curves
from ml.analysis.report.tables import format_cells
from ml.analysis.report.types import FRAME_COLUMNS, Coverage, FrameRow, Gap
from ml.instruments.pace import MIN_GAP_S, FrameTimer
from ml.view import Geometry, Status

TIMELINE_POINTS = 1024


class FrameLog:
    def __init__(self, folder: Path, geometry: Geometry) -> None:
        self.geometry = geometry
        self.timeline = Curves(TIMELINE_POINTS)
        self._file = (folder / "frames.csv").open("w", encoding="utf-8", newline="")
        self._table = csv.writer(self._file)
        self._table.writerow(FRAME_COLUMNS)
        self._frames = 0
        self._timer = FrameTimer()
        self._intervals: Counter[float] = Counter()
        self._changes: list[tuple[float, Status]] = []  # when each run of one status began
        self._blood_frames = np.zeros(geometry.field.shape, np.float32)
        self._measured_frames = 0
        self._occupancy: float | None = None  # of the latest frame
        self._burden = self._blood_measured_s = 0.0  # up to the latest frame

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, row: FrameRow, blood: np.ndarray | None) -> None:
        """Add the next analysed frame, with its blood mask at the working size."""
        self._table.writerow(format_cells(row.flat()))
        self._frames += 1
        before = self._timer.time_s
        lasted_s = self._timer.advance(row.time_s)
        if before is not None:
            self._intervals[round(row.time_s - before, 4)] += 1
            if lasted_s < row.time_s - before:
                self._record_status(before + lasted_s, "no_picture")
        elif row.time_s > 0:  # the first frames were lost
            self._record_status(0, "no_picture")
        self._record_status(row.time_s, row.status)
        if self._occupancy is not None:
            self._burden += self._occupancy * lasted_s
            self._blood_measured_s += lasted_s
        self._occupancy = row.figures.blood_occupancy
        self.timeline.add(row)
        if blood is not None:
            self._measured_frames += 1
            if row.figures.blood_px:
                cv2.accumulate(blood.view(np.uint8), self._blood_frames)

    @property
    def interval_s(self) -> float | None:
        """Return the median time between analysed frames."""
        intervals = sorted(self._intervals)
        counts = np.cumsum([self._intervals[interval] for interval in intervals])
        return intervals[np.searchsorted(counts, counts[-1] / 2)] if intervals else None

    @property
    def blood_burden(self) -> float:
        """Return the integral of occupancy over measured time, in seconds. Each frame lasts until the next."""
        return self._burden + (self._occupancy or 0) * self._timer.last_s

    @property
    def mean_occupancy(self) -> float | None:
        """Return the mean occupancy over the time in which blood was measured."""
        seconds = self._blood_measured_s + (0 if self._occupancy is None else self._timer.last_s)
        return self.blood_burden / seconds if seconds else self._occupancy

    @property
    def blood_map(self) -> np.ndarray:
        """Return, for each working pixel, the fraction of measured frames in which it was blood."""
        return self._blood_frames / max(1, self._measured_frames)

    def coverage(self, duration_s: float) -> Coverage:
        """Return the seconds measured, without a picture and outside the body, with the gaps."""
        changes = self._changes or [(0.0, "no_picture")]
        frames_end = (self._timer.time_s or 0) + self._timer.last_s
        if duration_s - frames_end > MIN_GAP_S and changes[-1][1] != "no_picture":
            changes = [*changes, (frames_end, "no_picture")]
        seconds: dict[Status, float] = {"ok": 0, "no_picture": 0, "outside": 0}
        gaps = []
        ends = [*(start for start, _ in changes[1:]), max(duration_s, changes[-1][0])]
        for (start, status), end in zip(changes, ends, strict=True):
            seconds[status] += end - start
            if status != "ok":
                gaps.append(Gap(start_s=start, end_s=end, status=status))
        return Coverage(
            analysed_frames=self._frames,
            measured_s=seconds["ok"],
            no_picture_s=seconds["no_picture"],
            outside_s=seconds["outside"],
            gaps=gaps,
        )

    def _record_status(self, time_s: float, status: Status) -> None:
        if not self._changes or self._changes[-1][1] != status:
            self._changes.append((time_s, status))
