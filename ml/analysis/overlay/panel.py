"""The corner of the overlay that shows the time, the legend and the recent blood area."""

from collections import deque

import numpy as np

from ml.analysis.overlay.canvas import BLACK, Paths, blend_box, draw_paths, draw_text, render_text
from ml.analysis.report.style import BLOOD_MARK, INSTRUMENT_MARK, Colour, clock, format_percent, occupancy_axis_max
from ml.video.pictures import Planes
from ml.view import Size, View

CURVE_S = 6.0  # at most the warm-up before a chunk, so that the curve is continuous across chunks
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

    def record(self, view: View) -> None:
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
            rows.append((BLOOD_MARK, f"Blood {format_percent(self._recent[-1][1])}"))

        margin, line = self._margin, self._line
        height = (len(rows) + (0 if view.blood is None else 2)) * line
        blend_box(planes, (margin, margin, self._width + 2 * margin, height + 2 * margin), BLACK, 0.7)
        for number, (colour, text) in enumerate(rows):
            left, top = 2 * margin, 2 * margin + number * line
            if colour:
                side = 2 * round(self._text / 3)
                blend_box(planes, (left, top + 2 * ((line - side) // 5), side, side), colour, 1)
                left += side + margin
            draw_text(planes, text, left, top, self._text)
        if view.blood is not None:
            self._draw_curve(planes, 2 * margin + height - 2 * line + margin // 2, 2 * margin + height)

    def _draw_curve(self, planes: Planes, top: int, bottom: int) -> None:
        times, shares = np.array(self._recent).T
        axis_max = occupancy_axis_max(np.nanmax(shares))
        label, label_size = f"{axis_max * 100:.0f}\u00a0%", max(8, self._text * 2 // 3)
        left = 2 * self._margin
        right = left + self._width - render_text("100\u00a0%", label_size).shape[1]
        draw_text(planes, label, right + 3, top - label_size // 2, label_size)
        draw_paths(planes, Paths([(left, top), (right, top), (left, bottom), (right, bottom)], [2, 4]), GREY)

        measured = np.flatnonzero(~np.isnan(shares))
        ends = [*(np.flatnonzero(np.diff(measured) > 1) + 1), len(measured)]
        xs = right - (times[-1] - times[measured]) / CURVE_S * (right - left)
        ys = bottom - shares[measured] / axis_max * (bottom - top)
        draw_paths(planes, Paths(np.column_stack([xs, ys]), ends), BLOOD_MARK)
