"""The timeline of the case, and the curves of one episode."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from reportlab.lib.colors import Color
from reportlab.pdfgen.canvas import Canvas

from ml.analysis.report.curves import Curve, Curves
from ml.analysis.report.pdf import theme
from ml.analysis.report.pdf.plot import Plot, label, round_up
from ml.analysis.report.pdf.theme import BLOOD, BLOOD_PALE, BOLD, INK, STEEL, STEEL_PALE, WIDTH, Sketch
from ml.analysis.report.pdf.words import short_number
from ml.analysis.report.style import ceiling
from ml.analysis.report.types import Report, Span

GUTTER = 56  # for the names of the lanes
LANE = 9


def timeline(
    report: Report,
    curves: Curves | Mapping[str, Curve],
    marks: Mapping[str, Span],
    featured: Sequence[str],
    rejected: Sequence[Span] = (),
    possible: Collection[str] = (),
) -> Sketch:
    """Draw the case's timeline. `marks` are the episodes by label, and those named in `possible` are paler.

    Where there is no room for every label, the `featured` ones come first.
    """
    likely = _times(span for name, span in marks.items() if name not in possible)
    unsure = _times(marks[name] for name in possible)

    def paint(canvas: Canvas) -> None:
        lane = Plot(canvas, GUTTER, 14, WIDTH - GUTTER - 8, LANE, 0, report.video.duration_s)
        gaps = [(gap.start_s, gap.end_s) for gap in report.coverage.gaps]
        instruments, sightings, episodes = (replace(lane, bottom=14 + 13 * row) for row in range(3))
        for plot, name in ((instruments, "Instruments"), (sightings, "Blood in view"), (episodes, "Episodes")):
            plot.spans([(0, plot.end_s)], theme.PAPER)
            plot.spans(gaps, theme.UNMEASURED)
            label(canvas, 0, plot.bottom + 2, name, colour=INK)
        count = curves["instrument_count"]
        instruments = replace(instruments, high=max(2, report.instruments.max_count or 0))
        instruments.band(count.time_s, np.zeros_like(count.mean), count.mean, STEEL)
        instruments.times()
        sightings.spans(_times(report.sightings), theme.SIGHTING, least=1)
        replace(episodes, bottom=episodes.bottom + 3, height=LANE - 6).spans(_times(rejected), theme.MUTED, least=1.5)
        episodes.spans(unsure, BLOOD_PALE, least=1.5)
        episodes.spans(likely, BLOOD, least=1.5)
        _number(episodes, marks, featured)

        blood = curves["blood_occupancy"]
        area = replace(lane, bottom=64, height=72, high=ceiling(_highest(blood.high)))
        area.spans(likely, theme.BLOOD_FAINT, least=1.5)
        area.levels((0, area.high / 2, area.high), _as_percent)
        area.band(blood.time_s, np.zeros_like(blood.high), blood.high, BLOOD_PALE)
        area.line(blood.time_s, blood.high, BLOOD, 0.6)
        area.spans(gaps, theme.UNMEASURED)
        label(canvas, GUTTER, 142, "Share of the view covered by blood", colour=INK)
        key = (
            ("bleeding", BLOOD, likely),
            ("possible", BLOOD_PALE, unsure),
            ("rejected", theme.MUTED, rejected),
            ("not measured", theme.UNMEASURED, gaps),
        )
        _key(canvas, WIDTH - 8, 142, [(name, colour) for name, colour, spans in key if spans])

    return Sketch(WIDTH, 150, paint)


def instrument_chart(report: Report, curves: Curves) -> Sketch:
    def paint(canvas: Canvas) -> None:
        count, most = curves["instrument_count"], max(2, report.instruments.max_count or 0)
        plot = Plot(canvas, 16, 14, WIDTH - 24, 44, 0, report.video.duration_s, high=most)
        plot.levels(range(0, most + 1, 1 + most // 5), str)
        plot.band(count.time_s, np.zeros_like(count.mean), count.mean, STEEL_PALE)
        plot.line(count.time_s, count.mean, STEEL, 0.6)
        plot.spans([(gap.start_s, gap.end_s) for gap in report.coverage.gaps], theme.UNMEASURED)
        plot.times()
        label(canvas, plot.left, 64, "Instruments in view", colour=INK)

    return Sketch(WIDTH, 80, paint)


def _as_percent(share: float) -> str:
    return f"{share * 100:g} %"


class Panel(NamedTuple):
    title: str
    figures: dict[str, str]  # a column of frames.csv → its name in the key
    level_name: Callable[[float], str] = short_number
    high: float | None = None  # None: as the figures need


PANELS = (
    Panel("Area, share of the view", {"blood_occupancy": ""}, _as_percent),
    Panel("Rate of growth, px/s", {"blood_rate_px_s": ""}),
    Panel("", {"temporal_iou": "Overlap", "area_change_ratio": "Change"}, high=1),
    Panel("Flow, px", {"flow_mean_px": "mean", "flow_p95_px": "p95"}),
)


def episode_curves(span: Span, curves: Curves) -> Sketch:
    def paint(canvas: Canvas) -> None:
        step = WIDTH / len(PANELS)
        for column, panel in enumerate(PANELS):
            _draw_panel(Plot(canvas, column * step + 27, 14, step - 36, 46, span.start_s, span.end_s), panel, curves)

    return Sketch(WIDTH, 80, paint)


def _draw_panel(plot: Plot, panel: Panel, curves: Curves) -> None:
    """The line is the mean of each slice of time, and the pale band reaches its extremes."""
    drawn = [curves[figure] for figure in panel.figures]
    high = panel.high or round_up(max(_highest(curve.high) for curve in drawn))
    deepest = max(_highest(-curve.low) for curve in drawn)
    plot = replace(plot, high=high, low=-max(round_up(deepest), high / 2) if deepest else 0)
    plot.levels({plot.low, 0, high}, panel.level_name)
    plot.times()
    label(plot.canvas, plot.left, plot.bottom + plot.height + 6, panel.title, colour=INK)
    names = [(name, colour) for name, colour in zip(panel.figures.values(), (BLOOD, STEEL), strict=False) if name]
    _key(plot.canvas, plot.left + plot.width, plot.bottom + plot.height + 6, names)
    if all(np.isnan(curve.mean).all() for curve in drawn):
        label(plot.canvas, plot.left + plot.width / 2, plot.bottom + plot.height / 2, "not measured", "centre")
    for curve, pale in zip(drawn, (BLOOD_PALE, STEEL_PALE), strict=False):
        plot.band(curve.time_s, curve.low, curve.high, pale)
    for curve, colour in zip(drawn, (BLOOD, STEEL), strict=False):
        plot.line(curve.time_s, curve.mean, colour, 0.6)


def _number(lane: Plot, episodes: Mapping[str, Span], featured: Sequence[str]) -> None:
    taken: list[float] = []
    room = 3 + 4.5 * max(map(len, episodes), default=0)
    for number in dict.fromkeys([*featured, *episodes]):
        x = lane.x(episodes[number].start_s)
        if all(abs(x - other) >= room for other in taken):
            taken.append(x)
            font = BOLD if number in featured else theme.REGULAR
            label(lane.canvas, x + 1, lane.bottom + LANE + 3, number, "centre", BLOOD, font)


def _key(canvas: Canvas, right: float, y: float, names: Sequence[tuple[str, Color]]) -> None:
    for name, colour in reversed(names):
        right -= label(canvas, right, y, name, "right", INK) + 7
        canvas.setFillColor(colour)
        canvas.rect(right, y, 5, 5, stroke=0, fill=1)
        right -= 5


def _times(spans: Iterable[Span]) -> list[tuple[float, float]]:
    return [(span.start_s, span.end_s) for span in spans]


def _highest(values: np.ndarray) -> float:
    return float(np.nanmax(values, initial=0))
