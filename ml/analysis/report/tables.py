"""Formats values for the CSV files, and writes episodes.csv."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ml.analysis.report.types import Descriptors, Episode
from ml.bleeding.descriptors.time_to_occupancy import OCCUPANCY_LEVELS

_DESCRIPTORS = [name for name in Descriptors.model_fields if name != "time_to_occupancy_s"]
_TIMES_TO = {f"time_to_{float(level) * 100:.0f}pct_s": level for level in OCCUPANCY_LEVELS}
EPISODE_COLUMNS = (
    *("episode", "start_s", "end_s", "duration_s", "source_x", "source_y"),
    *_DESCRIPTORS,
    *_TIMES_TO,
    *("growth_px", "nearest_instrument", "nearest_instrument_px"),
    *("score", "detected_s", "evidence"),
)


def round_value(figure: float) -> float:
    """Round to 3 decimals (6 for values below 1), and turn -0.0 into 0.0."""
    return round(float(figure), 6 if abs(figure) < 1 else 3) + 0.0


def format_cells(values: Iterable[Any]) -> list[Any]:
    """Format a row's values for CSV. Numbers have no exponent, and missing values stay empty."""
    return [value if value is None or isinstance(value, str | int) else _format_decimal(value) for value in values]


def escape_formula(text: str) -> str:
    """Escape a user's text so that a spreadsheet does not run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _format_decimal(figure: float) -> str:
    return f"{round_value(figure):f}".rstrip("0").removesuffix(".")


def write_episodes(path: Path, episodes: Sequence[Episode]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(EPISODE_COLUMNS)
        for number, episode in enumerate(episodes, 1):
            row = episode_row(number, episode)
            table.writerow(format_cells(row.get(column) for column in EPISODE_COLUMNS))


def episode_row(number: int, episode: Episode) -> dict[str, Any]:
    row = {**dict(episode), "episode": number, "duration_s": episode.end_s - episode.start_s}
    row["evidence"] = " ".join(episode.evidence) or None
    row |= {column: episode.time_to_occupancy_s.get(level) for column, level in _TIMES_TO.items()}
    if source := episode.source:
        row |= {"source_x": source.x, "source_y": source.y}
    if nearest := episode.nearest_instrument:
        row |= {"nearest_instrument": nearest.track, "nearest_instrument_px": nearest.distance_px}
    return row
