"""Adds review columns to the CSV files. The model's columns are left unchanged."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ml.analysis.report.tables import EPISODE_COLUMNS, episode_row, escape_formula, format_cells
from ml.analysis.report.types import Descriptors, Episode
from ml.analysis.review import Remark, ReviewedEpisode

DESCRIPTORS = [name for name in EPISODE_COLUMNS if name in Descriptors.model_fields or name.startswith("time_to_")]
COLUMNS = (
    *EPISODE_COLUMNS,
    *("label", "origin", "verdict", "counts", "reviewed_start_s", "reviewed_end_s"),
    *("carried_over", "reviewer", "reviewed_at", "comments"),
    *(f"reviewed_{name}" for name in DESCRIPTORS),
)
COMMENT_COLUMNS = ("time_s", "label", "author", "created_at", "comment")
LINES_PER_CHUNK = 2000


def reviewed_row(entry: ReviewedEpisode) -> dict[str, Any]:
    row = episode_row(entry.episode, entry.model) if entry.episode and entry.model else {}
    row |= {
        "label": entry.label,
        "origin": entry.origin,
        "verdict": entry.verdict,
        "counts": int(entry.counts),
        "reviewed_start_s": entry.start_s,
        "reviewed_end_s": entry.end_s,
    }
    if entry.figures:
        row |= {f"reviewed_{name}": value for name, value in descriptor_row(entry.figures).items()}
    if review := entry.review:
        row |= {
            "carried_over": int(entry.carried_over),
            "reviewer": escape_formula(review.reviewer or ""),
            "reviewed_at": review.reviewed_at.isoformat(timespec="seconds"),
            "comments": escape_formula("\n".join(f"{one.author or '?'}: {one.text}" for one in review.comments)),
        }
    return dict(zip(COLUMNS, format_cells(map(row.get, COLUMNS)), strict=True))


def descriptor_row(figures: Descriptors) -> dict[str, Any]:
    row = episode_row(0, Episode(**dict(figures), start_s=0, end_s=0, source=None))
    return {name: row[name] for name in DESCRIPTORS}


def comment_rows(entries: Sequence[ReviewedEpisode], comments: Iterable[Remark]) -> Iterator[dict[str, Any]]:
    """Yield a row for each comment. A comment on an episode has its label and, by default, its start time."""
    by_review = {entry.review.id: entry for entry in entries if entry.review}
    for comment in comments:
        entry = by_review.get(comment.review) if comment.review else None
        values = (
            entry.start_s if entry and comment.time_s is None else comment.time_s,
            entry.label if entry else None,
            escape_formula(comment.author or ""),
            comment.created_at.isoformat(timespec="seconds"),
            escape_formula(comment.text),
        )
        yield dict(zip(COMMENT_COLUMNS, format_cells(values), strict=True))


def reviewed_frames(frames_csv: Iterator[str], entries: Sequence[ReviewedEpisode]) -> Iterator[str]:
    """Yield frames.csv in chunks, with an extra column: the labels of the counted episodes at each frame."""
    header = next(frames_csv).rstrip()
    lines, time_column = [f"{header},reviewed_episode\r\n"], header.split(",").index("time_s")
    upcoming = [entry for entry in reversed(entries) if entry.counts]
    current: list[ReviewedEpisode] = []
    for line in frames_csv:
        time_s = float(line.split(",", time_column + 1)[time_column])
        while upcoming and upcoming[-1].start_s <= time_s:
            current.append(upcoming.pop())
        current = [entry for entry in current if time_s <= entry.end_s]
        lines.append(f"{line.rstrip()},{' '.join(entry.label for entry in current)}\r\n")
        if len(lines) == LINES_PER_CHUNK:
            yield "".join(lines)
            lines = []
    yield "".join(lines)
