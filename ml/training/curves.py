"""A run's curves, as a table and as a chart."""

import csv
from collections.abc import Sequence
from pathlib import Path

from reportlab.graphics import renderSVG
from reportlab.graphics.charts.lineplots import LinePlot
from reportlab.graphics.shapes import Drawing, String
from reportlab.graphics.widgets.markers import makeMarker
from reportlab.lib.colors import HexColor

from ml.files import staged

TABLE, CHART = "curves.csv", "curves.svg"
PANEL_WIDTH, PANEL_HEIGHT = 280, 200

Row = dict[str, float | None]
"""One check of a run: `step` first, then any figures."""


def write_curves(rows: Sequence[Row], out: Path) -> None:
    with staged(out) as scratch:
        with (scratch / TABLE).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows({key: "" if row[key] is None else f"{row[key]:.8g}" for key in row} for row in rows)
        (scratch / CHART).write_text(renderSVG.drawToString(_chart(rows)), "utf-8")


def _chart(rows: Sequence[Row]) -> Drawing:
    series = {name: [(row["step"], row[name]) for row in rows if row[name] is not None] for name in list(rows[0])[1:]}
    series = {name: points for name, points in series.items() if points and name != "rate"}
    drawing = Drawing(PANEL_WIDTH * len(series), PANEL_HEIGHT)
    for place, (name, points) in enumerate(series.items()):
        plot = LinePlot()
        plot.x, plot.y, plot.width, plot.height = place * PANEL_WIDTH + 40, 25, PANEL_WIDTH - 60, PANEL_HEIGHT - 55
        plot.data = [points]
        plot.lines[0].strokeColor, plot.lines[0].symbol = HexColor("#0072b2"), makeMarker("FilledCircle", size=3)
        for axis in (plot.xValueAxis, plot.yValueAxis):
            axis.forceZero, axis.labels.fontName = True, "Helvetica"
        drawing.add(plot)
        drawing.add(String(plot.x, PANEL_HEIGHT - 18, f"{name.replace('_', ' ')} by step", fontName="Helvetica"))
    return drawing
