"""Writes a run's curves as a CSV table, and draws them as SVG for the run's folder and for the site."""

import csv
import math
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from ml.files import staged

TABLE, CHART = "curves.csv", "curves.svg"
WIDTH, HEIGHT, TITLE_HEIGHT = 320, 152, 24  # of one chart
LEFT, RIGHT, TOP, BOTTOM = 44, 310, 10, 130  # of its plot area
ROUND_MAXIMA = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
MAX_MARKERS = 24  # a longer curve marks only its last point

Row = dict[str, float | None]
"""The figures of one validation, with `step` first."""


class Chart(NamedTuple):
    title: str
    latest: str
    svg: str  # the site's stylesheet overrides its colours


def write_curves(rows: Sequence[Row], out: Path) -> None:
    with staged(out) as scratch:
        with (scratch / TABLE).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows({key: "" if row[key] is None else f"{row[key]:.8g}" for key in row} for row in rows)
        (scratch / CHART).write_text(_join_charts_as_svg(draw_charts((scratch / TABLE).read_bytes())), "utf-8")


def draw_charts(table: bytes) -> list[Chart]:
    """Return a chart for each column of a curves.csv that has values, except the learning rate."""
    rows = list(csv.DictReader(table.decode().splitlines()))
    names = [name for name in rows[0] if name not in ("step", "rate")]
    series = {name: [(int(float(row["step"])), float(row[name] or "nan")) for row in rows] for name in names}
    finite = {name: [point for point in points if math.isfinite(point[1])] for name, points in series.items()}
    return [_draw_chart(name, points) for name, points in finite.items() if points]


def _draw_chart(name: str, points: list[tuple[int, float]]) -> Chart:
    steps, latest = points[-1]
    top = 1 if name.endswith("dice") else _round_axis_maximum(max(value for _, value in points))
    placed = [
        (round(LEFT + (RIGHT - LEFT) * step / max(steps, 1), 1), round(BOTTOM - (BOTTOM - TOP) * value / top, 1))
        for step, value in points
    ]
    ticks = {TOP: top, (TOP + BOTTOM) // 2: top / 2, BOTTOM: 0}
    title = name.replace("_", " ").capitalize().replace("dice", "Dice")
    marked = placed if len(placed) <= MAX_MARKERS else placed[-1:]
    grid, line = "".join(f"M{LEFT} {y}H{RIGHT}" for y in ticks), " ".join(f"{x},{y}" for x, y in placed)
    parts = [
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" font-size="10" text-anchor="end" '
        f'aria-label="{escape(title)} by step: {latest:#.3g} at step {steps}">',
        f'<path class="grid" stroke="#ccc" d="{grid}"/>',
        *(f'<text x="{LEFT - 6}" y="{y + 4}">{value:g}</text>' for y, value in ticks.items()),
        f'<text x="{RIGHT}" y="{HEIGHT - 4}">step {steps:,}</text>',
        f'<polyline fill="none" stroke="#0072b2" points="{line}"/>',
        *(f'<circle cx="{x}" cy="{y}" r="2.5" fill="#0072b2"/>' for x, y in marked),
    ]
    return Chart(title, f"{latest:#.3g}", "".join(parts) + "</svg>")


def _round_axis_maximum(value: float) -> float:
    unit = 10 ** math.floor(math.log10(value)) if value > 0 else 1
    return next(maximum * unit for maximum in ROUND_MAXIMA if maximum * unit >= value)


def _join_charts_as_svg(charts: Sequence[Chart]) -> str:
    panels = "".join(
        f'<text x="{index * WIDTH + LEFT}" y="18" font-size="12">{escape(chart.title)}: {chart.latest}</text>'
        f'<svg x="{index * WIDTH}" y="{TITLE_HEIGHT}" width="{WIDTH}" height="{HEIGHT}">{chart.svg}</svg>'
        for index, chart in enumerate(charts)
    )
    size = f'width="{WIDTH * len(charts)}" height="{TITLE_HEIGHT + HEIGHT}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">{panels}</svg>'
