"""Turns a run's curves.csv into the figures that improve/chart.html draws."""

import csv
import math
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 44, 310, 10, 130  # of the plot, in the template's view box
ROUND_TOPS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True)
class Chart:
    title: str
    latest: str
    top: str
    middle: str
    steps: int
    points: list[tuple[float, float]]


def charts_of(table: bytes) -> list[Chart]:
    """One for each column that has a figure, but for the learning rate, which the recipe already gives."""
    rows = list(csv.DictReader(table.decode().splitlines()))
    names = [name for name in rows[0] if name not in ("step", "rate")]
    series = {name: [(int(float(row["step"])), float(row[name] or "nan")) for row in rows] for name in names}
    finite = {name: [point for point in points if math.isfinite(point[1])] for name, points in series.items()}
    return [_chart(name, points) for name, points in finite.items() if points]


def _chart(name: str, points: list[tuple[int, float]]) -> Chart:
    steps, latest = points[-1]
    top = 1 if name.endswith("dice") else _round_top(max(value for _, value in points))
    placed = [
        (round(LEFT + (RIGHT - LEFT) * step / steps, 1), round(BOTTOM - (BOTTOM - TOP) * value / top, 1))
        for step, value in points
    ]
    title = name.replace("_", " ").capitalize().replace("dice", "Dice")
    return Chart(title, f"{latest:#.3g}", f"{top:g}", f"{top / 2:g}", steps, placed)


def _round_top(most: float) -> float:
    unit = 10 ** math.floor(math.log10(most)) if most > 0 else 1
    return next(top * unit for top in ROUND_TOPS if top * unit >= most)
