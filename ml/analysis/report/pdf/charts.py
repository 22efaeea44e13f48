"""Draws the charts of the PDF: the timeline of the case, and the curves of an episode."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from reportlab.lib.colors import Color
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from ml.analysis.report.curves import Curve, Curves
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.theme import BLOOD, BLOOD_PALE, INK, MUTED, STEEL, STEEL_PALE, WIDTH, Drawing
from ml.analysis.report.style import format_time, occupancy_axis_max
from ml.analysis.report.types import Report, Span
from ml.analysis.report.words import abbreviate_number

LABEL_SIZE = 7
TIME_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)
GUTTER = 56  # width of the lane labels
LANE = 9


def draw_label(
    canvas: Canvas,
    x: float,
    y: float,
    content: str,
    align: Literal["left", "centre", "right"] = "left",
    colour: Color = MUTED,
    font: str = theme.REGULAR,
) -> float:
    """Draw a small text label, and return its width."""
    runs = list(theme.font_runs(content, font))
    width = sum(canvas.stringWidth(run, name, LABEL_SIZE) for run, name in runs)
    line = canvas.beginText(x - width * {"left": 0, "centre": 0.5, "right": 1}[align], y)
    line.setFillColor(colour)
    for run, name in runs:
        line.setFont(name, LABEL_SIZE)
        line.textOut(run)
    canvas.drawText(line)
    return width


def round_up(value: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    if not value > 0:
        return 1
    decade = 10 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 2, 5, 10) if value <= step * decade * 1.0001)


@dataclass(frozen=True)
class Plot:
    """A plot area on the page, with time on the x axis."""

    canvas: Canvas
    left: float
    bottom: float
    width: float
    height: float
    start_s: float
    end_s: float
    low: float = 0
    high: float = 1

    def x(self, time_s: float) -> float:
        """Convert a time to a page x coordinate, clamped to the plot."""
        return self.left + self.width * min(max((time_s - self.start_s) / self._length_s, 0), 1)

    def y(self, value: float) -> float:
        """Convert a value to a page y coordinate, clamped to the plot."""
        return self.bottom + self.height * min(max((value - self.low) / (self.high - self.low), 0), 1)

    def draw_y_axis(self, values: Iterable[float], name: Callable[[float], str]) -> None:
        self.canvas.setStrokeColor(theme.RULE)
        self.canvas.setLineWidth(0.4)
        for value in values:
            self.canvas.line(self.left, self.y(value), self.left + self.width, self.y(value))
            draw_label(self.canvas, self.left - 4, self.y(value) - 2.4, name(value), "right")

    def draw_time_axis(self) -> None:
        step = next((step for step in TIME_STEPS_S if self.width * step / self._length_s >= 34), self._length_s)
        self.canvas.setStrokeColor(MUTED)
        self.canvas.setLineWidth(0.4)
        for number in range(math.ceil(self.start_s / step), math.floor(self.end_s / step) + 1):
            x = self.x(number * step)
            self.canvas.line(x, self.bottom, x, self.bottom - 2.5)
            draw_label(self.canvas, x, self.bottom - 10.5, format_time(number * step, tenths=step < 1), "centre")

    def draw_spans(self, spans: Iterable[tuple[float, float]], colour: Color, min_width: float = 0) -> None:
        """Draw a full-height bar for each time range, at least `min_width` points wide."""
        path = self.canvas.beginPath()
        path.moveTo(self.left, self.bottom)
        for start_s, end_s in spans:
            path.rect(self.x(start_s), self.bottom, max(self.x(end_s) - self.x(start_s), min_width), self.height)
        self.canvas.setFillColor(colour)
        self.canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)

    def draw_band(self, times: np.ndarray, lows: np.ndarray, highs: np.ndarray, colour: Color) -> None:
        self.canvas.setFillColor(colour)
        for run in _measured_runs(highs):
            there, back = self._points(times[run], highs[run]), self._points(times[run], lows[run])[::-1]
            self._write_path(there + back, fill=True)

    def draw_line(self, times: np.ndarray, values: np.ndarray, colour: Color, weight: float = 0.8) -> None:
        self.canvas.setStrokeColor(colour)
        self.canvas.setLineWidth(weight)
        self.canvas.setLineJoin(1)
        self.canvas.setLineCap(1)
        for run in _measured_runs(values):
            self._write_path(self._points(times[run], values[run]), fill=False)

    @property
    def _length_s(self) -> float:
        return max(self.end_s - self.start_s, 1e-3)

    def _points(self, times: np.ndarray, values: np.ndarray) -> list[str]:
        xs = np.interp(times, (self.start_s, self.start_s + self._length_s), (self.left, self.left + self.width))
        ys = np.interp(values, (self.low, self.high), (self.bottom, self.bottom + self.height))
        return [f"{x:.1f} {y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]

    def _write_path(self, points: list[str], fill: bool) -> None:
        """Write raw PDF path operators, since reportlab's are slow. A single point is drawn as a dot."""
        self.canvas.addLiteral(f"{points[0]} m {' l '.join(points)} l {'f' if fill else 'S'}")


def _measured_runs(values: np.ndarray) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(~np.isnan(values), prepend=False, append=False))
    return map(slice, edges[::2], edges[1::2])


def timeline_chart(
    report: Report,
    curves: Curves | Mapping[str, Curve],
    marks: Mapping[str, Span],
    featured: Sequence[str],
    rejected: Sequence[Span] = (),
    possible: Collection[str] = (),
) -> Drawing:
    """Draw the case's timeline. `marks` maps labels to episodes; the labels in `possible` are drawn paler.

    If there is no room for every label, the `featured` labels have priority.
    """
    likely = _time_ranges(span for name, span in marks.items() if name not in possible)
    unsure = _time_ranges(marks[name] for name in possible)

    def paint(canvas: Canvas) -> None:
        lane = Plot(canvas, GUTTER, 14, WIDTH - GUTTER - 8, LANE, 0, report.video.duration_s)
        gaps = [(gap.start_s, gap.end_s) for gap in report.coverage.gaps]
        instruments, sightings, episodes = (replace(lane, bottom=14 + 13 * row) for row in range(3))
        for plot, name in ((instruments, "Instruments"), (sightings, "Blood in view"), (episodes, "Episodes")):
            plot.draw_spans([(0, plot.end_s)], theme.PAPER)
            plot.draw_spans(gaps, theme.UNMEASURED)
            draw_label(canvas, 0, plot.bottom + 2, name, colour=INK)
        count = curves["instrument_count"]
        instruments = replace(instruments, high=max(2, report.instruments.max_count or 0))
        instruments.draw_band(count.time_s, np.zeros_like(count.mean), count.mean, STEEL)
        instruments.draw_time_axis()
        sightings.draw_spans(_time_ranges(report.sightings), theme.SIGHTING, min_width=1)
        thin_lane = replace(episodes, bottom=episodes.bottom + 3, height=LANE - 6)
        thin_lane.draw_spans(_time_ranges(rejected), MUTED, min_width=1.5)
        episodes.draw_spans(unsure, BLOOD_PALE, min_width=1.5)
        episodes.draw_spans(likely, BLOOD, min_width=1.5)
        _label_episodes(episodes, marks, featured)

        blood = curves["blood_occupancy"]
        area = replace(lane, bottom=64, height=72, high=occupancy_axis_max(_max_or_zero(blood.high)))
        area.draw_spans(likely, theme.BLOOD_FAINT, min_width=1.5)
        area.draw_y_axis((0, area.high / 2, area.high), _as_percent)
        area.draw_band(blood.time_s, np.zeros_like(blood.high), blood.high, BLOOD_PALE)
        area.draw_line(blood.time_s, blood.high, BLOOD, 0.6)
        area.draw_spans(gaps, theme.UNMEASURED)
        draw_label(canvas, GUTTER, 142, "Share of the view covered by blood", colour=INK)
        legend = (
            ("bleeding", BLOOD, likely),
            ("possible", BLOOD_PALE, unsure),
            ("rejected", MUTED, rejected),
            ("not measured", theme.UNMEASURED, gaps),
        )
        _draw_legend(canvas, WIDTH - 8, 142, [(name, colour) for name, colour, spans in legend if spans])

    return Drawing(WIDTH, 150, paint)


def instrument_chart(report: Report, curves: Curves) -> Drawing:
    def paint(canvas: Canvas) -> None:
        count, max_count = curves["instrument_count"], max(2, report.instruments.max_count or 0)
        plot = Plot(canvas, 16, 14, WIDTH - 24, 44, 0, report.video.duration_s, high=max_count)
        plot.draw_y_axis(range(0, max_count + 1, 1 + max_count // 5), str)
        plot.draw_band(count.time_s, np.zeros_like(count.mean), count.mean, STEEL_PALE)
        plot.draw_line(count.time_s, count.mean, STEEL, 0.6)
        plot.draw_spans([(gap.start_s, gap.end_s) for gap in report.coverage.gaps], theme.UNMEASURED)
        plot.draw_time_axis()
        draw_label(canvas, plot.left, 64, "Instruments in view", colour=INK)

    return Drawing(WIDTH, 80, paint)


def _as_percent(share: float) -> str:
    return f"{share * 100:g} %"


class Panel(NamedTuple):
    title: str
    figures: dict[str, str]  # column of frames.csv → label in the legend
    format_tick: Callable[[float], str] = abbreviate_number
    high: float | None = None  # None scales the axis to the data


PANELS = (
    Panel("Area, share of the view", {"blood_occupancy": ""}, _as_percent),
    Panel("Rate of growth, px/s", {"blood_rate_px_s": ""}),
    Panel("", {"temporal_iou": "Overlap", "area_change_ratio": "Change"}, high=1),
    Panel("Flow, px", {"flow_mean_px": "mean", "flow_p95_px": "p95"}),
)


def episode_charts(span: Span, curves: Curves) -> Drawing:
    def paint(canvas: Canvas) -> None:
        step = WIDTH / len(PANELS)
        for column, panel in enumerate(PANELS):
            _draw_panel(Plot(canvas, column * step + 27, 14, step - 36, 46, span.start_s, span.end_s), panel, curves)

    return Drawing(WIDTH, 80, paint)


def _draw_panel(plot: Plot, panel: Panel, curves: Curves) -> None:
    """Draw one panel: a line for the mean of each time bin, and a pale band from its minimum to its maximum."""
    drawn = [curves[figure] for figure in panel.figures]
    high = panel.high or round_up(max(_max_or_zero(curve.high) for curve in drawn))
    deepest = max(_max_or_zero(-curve.low) for curve in drawn)
    plot = replace(plot, high=high, low=-max(round_up(deepest), high / 2) if deepest else 0)
    plot.draw_y_axis({plot.low, 0, high}, panel.format_tick)
    plot.draw_time_axis()
    draw_label(plot.canvas, plot.left, plot.bottom + plot.height + 6, panel.title, colour=INK)
    names = [(name, colour) for name, colour in zip(panel.figures.values(), (BLOOD, STEEL), strict=False) if name]
    _draw_legend(plot.canvas, plot.left + plot.width, plot.bottom + plot.height + 6, names)
    if all(np.isnan(curve.mean).all() for curve in drawn):
        draw_label(plot.canvas, plot.left + plot.width / 2, plot.bottom + plot.height / 2, "not measured", "centre")
    for curve, pale in zip(drawn, (BLOOD_PALE, STEEL_PALE), strict=False):
        plot.draw_band(curve.time_s, curve.low, curve.high, pale)
    for curve, colour in zip(drawn, (BLOOD, STEEL), strict=False):
        plot.draw_line(curve.time_s, curve.mean, colour, 0.6)


def _label_episodes(lane: Plot, episodes: Mapping[str, Span], featured: Sequence[str]) -> None:
    taken: list[float] = []
    room = 3 + 4.5 * max(map(len, episodes), default=0)
    for number in dict.fromkeys([*featured, *episodes]):
        x = lane.x(episodes[number].start_s)
        if all(abs(x - other) >= room for other in taken):
            taken.append(x)
            font = theme.BOLD if number in featured else theme.REGULAR
            draw_label(lane.canvas, x + 1, lane.bottom + LANE + 3, number, "centre", BLOOD, font)


def _draw_legend(canvas: Canvas, right: float, y: float, names: Sequence[tuple[str, Color]]) -> None:
    for name, colour in reversed(names):
        right -= draw_label(canvas, right, y, name, "right", INK) + 7
        canvas.setFillColor(colour)
        canvas.rect(right, y, 5, 5, stroke=0, fill=1)
        right -= 5


def _time_ranges(spans: Iterable[Span]) -> list[tuple[float, float]]:
    return [(span.start_s, span.end_s) for span in spans]


def _max_or_zero(values: np.ndarray) -> float:
    return float(np.nanmax(values, initial=0))
