"""The corner of the overlay that shows the time, the legend and the recent blood area."""

from collections import deque

import numpy as np

from ml.analysis.overlay.canvas import BLACK, Paths, lettering, shade, stroke, write
from ml.analysis.report.style import BLOOD_MARK, INSTRUMENT_MARK, Colour, ceiling, clock, percent
from ml.video.pictures import Planes
from ml.view import Size, View

CURVE_S = 6.0  # no longer than the warm-up before a stretch, so that the curve does not show the seams
NOT_MEASURED = {"no_picture": "No picture", "outside": "Outside the body"}
GREY: Colour = (110, 110, 110)


class Panel:
    def __init__(self, size: Size, field_pixels: int) -> None:
        self._field_pixels = max(1, field_pixels)
        self._text = max(9, round(min(size) / 48))
        self._line = 2 * round(self._text * 0.68)
        self._margin = 2 * round(self._text / 4)
        self._width = 2 * round(self._text * 4.8)
        self._recent: deque[tuple[float, float]] = deque()  # time and occupancy, NaN where not measured

    def note(self, view: View) -> None:
        measured = self._field_pixels - (0 if view.excluded is None else np.count_nonzero(view.excluded))
        share = np.nan if view.blood is None or not measured else np.count_nonzero(view.blood) / measured
        self._recent.append((view.time_s, share))
        while self._recent[0][0] <= view.time_s - CURVE_S:
            self._recent.popleft()

    def draw(self, planes: Planes, view: View) -> None:
        rows: list[tuple[Colour | None, str]] = [(None, clock(view.time_s, tenths=True))]
        if view.status != "ok":
            rows.append((None, NOT_MEASURED[view.status]))
        if view.instrument is not None:
            rows.append((INSTRUMENT_MARK, "Instrument"))
        if view.blood is not None:
            rows.append((BLOOD_MARK, f"Blood {percent(self._recent[-1][1])}"))

        margin, line = self._margin, self._line
        height = (len(rows) + (0 if view.blood is None else 2)) * line
        shade(planes, (margin, margin, self._width + 2 * margin, height + 2 * margin), BLACK, 0.7)
        for number, (colour, text) in enumerate(rows):
            left, top = 2 * margin, 2 * margin + number * line
            if colour:
                side = 2 * round(self._text / 3)
                shade(planes, (left, top + 2 * ((line - side) // 5), side, side), colour, 1)
                left += side + margin
            write(planes, text, left, top, self._text)
        if view.blood is not None:
            self._draw_curve(planes, 2 * margin + height - 2 * line + margin // 2, 2 * margin + height)

    def _draw_curve(self, planes: Planes, top: int, bottom: int) -> None:
        times, shares = np.array(self._recent).T
        most = ceiling(np.nanmax(shares))
        label, label_size = f"{most * 100:.0f}\u00a0%", max(8, self._text * 2 // 3)
        left = 2 * self._margin
        right = left + self._width - lettering("100\u00a0%", label_size).shape[1]
        write(planes, label, right + 3, top - label_size // 2, label_size)
        stroke(planes, Paths([(left, top), (right, top), (left, bottom), (right, bottom)], [2, 4]), GREY)

        measured = np.flatnonzero(~np.isnan(shares))
        ends = [*(np.flatnonzero(np.diff(measured) > 1) + 1), len(measured)]
        xs = right - (times[-1] - times[measured]) / CURVE_S * (right - left)
        ys = bottom - shares[measured] / most * (bottom - top)
        stroke(planes, Paths(np.column_stack([xs, ys]), ends), BLOOD_MARK)
