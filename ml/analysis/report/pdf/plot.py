"""The few marks that the charts are drawn with."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from reportlab.lib.colors import Color
from reportlab.pdfgen.canvas import FILL_NON_ZERO, Canvas

from ml.analysis.report.pdf.theme import MUTED, REGULAR, RULE, font_runs
from ml.analysis.report.style import clock

LABEL_SIZE = 7
TIME_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)


def label(
    canvas: Canvas,
    x: float,
    y: float,
    words: str,
    align: Literal["left", "centre", "right"] = "left",
    colour: Color = MUTED,
    font: str = REGULAR,
) -> float:
    """Returns the width of the words."""
    runs = list(font_runs(words, font))
    width = sum(canvas.stringWidth(run, name, LABEL_SIZE) for run, name in runs)
    line = canvas.beginText(x - width * {"left": 0, "centre": 0.5, "right": 1}[align], y)
    line.setFillColor(colour)
    for run, name in runs:
        line.setFont(name, LABEL_SIZE)
        line.textOut(run)
    canvas.drawText(line)
    return width


def round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20, … or of their tenths."""
    if not value > 0:
        return 1
    decade = 10 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 2, 5, 10) if value <= step * decade * 1.0001)


@dataclass(frozen=True)
class Plot:
    """A box on the page in which time runs across."""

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
        return self.left + self.width * min(max((time_s - self.start_s) / self._length_s, 0), 1)

    def y(self, value: float) -> float:
        return self.bottom + self.height * min(max((value - self.low) / (self.high - self.low), 0), 1)

    def levels(self, values: Iterable[float], name: Callable[[float], str]) -> None:
        self.canvas.setStrokeColor(RULE)
        self.canvas.setLineWidth(0.4)
        for value in values:
            self.canvas.line(self.left, self.y(value), self.left + self.width, self.y(value))
            label(self.canvas, self.left - 4, self.y(value) - 2.4, name(value), "right")

    def times(self) -> None:
        step = next((step for step in TIME_STEPS_S if self.width * step / self._length_s >= 34), self._length_s)
        self.canvas.setStrokeColor(MUTED)
        self.canvas.setLineWidth(0.4)
        for number in range(math.ceil(self.start_s / step), math.floor(self.end_s / step) + 1):
            x = self.x(number * step)
            self.canvas.line(x, self.bottom, x, self.bottom - 2.5)
            label(self.canvas, x, self.bottom - 10.5, clock(number * step, tenths=step < 1), "centre")

    def spans(self, spans: Iterable[tuple[float, float]], colour: Color, least: float = 0) -> None:
        """Fills the box's height in each stretch of time, at least `least` points wide."""
        path = self.canvas.beginPath()
        path.moveTo(self.left, self.bottom)
        for start_s, end_s in spans:
            path.rect(self.x(start_s), self.bottom, max(self.x(end_s) - self.x(start_s), least), self.height)
        self.canvas.setFillColor(colour)
        self.canvas.drawPath(path, stroke=0, fill=1, fillMode=FILL_NON_ZERO)

    def band(self, times: np.ndarray, lows: np.ndarray, highs: np.ndarray, colour: Color) -> None:
        self.canvas.setFillColor(colour)
        for run in _measured_runs(highs):
            there, back = self._points(times[run], highs[run]), self._points(times[run], lows[run])[::-1]
            self._trace(there + back, fill=True)

    def line(self, times: np.ndarray, values: np.ndarray, colour: Color, weight: float = 0.8) -> None:
        self.canvas.setStrokeColor(colour)
        self.canvas.setLineWidth(weight)
        self.canvas.setLineJoin(1)
        self.canvas.setLineCap(1)
        for run in _measured_runs(values):
            self._trace(self._points(times[run], values[run]), fill=False)

    @property
    def _length_s(self) -> float:
        return max(self.end_s - self.start_s, 1e-3)

    def _points(self, times: np.ndarray, values: np.ndarray) -> list[str]:
        xs = np.interp(times, (self.start_s, self.start_s + self._length_s), (self.left, self.left + self.width))
        ys = np.interp(values, (self.low, self.high), (self.bottom, self.bottom + self.height))
        return [f"{x:.1f} {y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]

    def _trace(self, points: list[str], fill: bool) -> None:
        """Writes PDF operators, as reportlab's paths are slow. The first point comes twice, so a lone one is a dot."""
        self.canvas.addLiteral(f"{points[0]} m {' l '.join(points)} l {'f' if fill else 'S'}")


def _measured_runs(values: np.ndarray) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(~np.isnan(values), prepend=False, append=False))
    return map(slice, edges[::2], edges[1::2])
