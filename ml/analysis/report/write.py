"""Writes episodes.csv, report.json and report.pdf."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ml.analysis.report.curves import Curves
from ml.analysis.report.log import FrameLog
from ml.analysis.report.pdf.document import write_pdf
from ml.analysis.report.pdf.pictures import KeyFrames
from ml.analysis.report.tables import round_value, write_episodes
from ml.analysis.report.types import Report


def write_results(folder: Path, report: Report, log: FrameLog, curves: Sequence[Curves], key_frame: KeyFrames) -> None:
    """Write the three result files. `curves` has one entry for each episode, then for each chosen time range."""
    write_episodes(folder / "episodes.csv", report.episodes)
    write_report(folder / "report.json", report)
    write_pdf(folder / "report.pdf", report, log, curves, key_frame)


def write_report(path: Path, report: Report) -> None:
    # Escaping all but ASCII lets a script read the file without naming an encoding.
    path.write_text(json.dumps(_round_floats(report.model_dump()), indent=2) + "\n", "ascii")


def _round_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _round_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_round_floats(item) for item in value]
    return round_value(value) if isinstance(value, float) else value
