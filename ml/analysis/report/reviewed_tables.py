"""The two CSV files with a review beside them. The model's columns hold only what the model found."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ml.analysis.report.tables import EPISODE_COLUMNS, as_text, cells, episode_row
from ml.analysis.review import ReviewedEpisode

COLUMNS = (
    *EPISODE_COLUMNS,
    *("label", "origin", "verdict", "counts", "reviewed_start_s", "reviewed_end_s"),
    *("carried_over", "reviewer", "reviewed_at", "comments"),
)
LINES_AT_ONCE = 2000


def reviewed_row(entry: ReviewedEpisode) -> dict[str, Any]:
    row = episode_row(entry.episode, entry.model) if entry.episode and entry.model else {}
    row |= {
        "label": entry.label,
        "origin": entry.origin,
        "verdict": entry.verdict,
        "counts": int(entry.stands),
        "reviewed_start_s": entry.start_s,
        "reviewed_end_s": entry.end_s,
    }
    if review := entry.review:
        row |= {
            "carried_over": int(entry.carried_over),
            "reviewer": as_text(review.reviewer or ""),
            "reviewed_at": review.reviewed_at.isoformat(timespec="seconds"),
            "comments": as_text("\n".join(f"{one.author or '?'}: {one.text}" for one in review.comments)),
        }
    return dict(zip(COLUMNS, cells(map(row.get, COLUMNS)), strict=True))


def reviewed_frames(frames_csv: Iterator[str], entries: Sequence[ReviewedEpisode]) -> Iterator[str]:
    """frames.csv with one more column: the labels of the episodes that count, in which each frame lies."""
    header = next(frames_csv).rstrip()
    lines, time_column = [f"{header},reviewed_episode\r\n"], header.split(",").index("time_s")
    coming = [entry for entry in reversed(entries) if entry.stands]
    current: list[ReviewedEpisode] = []
    for line in frames_csv:
        time_s = float(line.split(",", time_column + 1)[time_column])
        while coming and coming[-1].start_s <= time_s:
            current.append(coming.pop())
        current = [entry for entry in current if time_s <= entry.end_s]
        lines.append(f"{line.rstrip()},{_labels(current)}\r\n")
        if len(lines) == LINES_AT_ONCE:
            yield "".join(lines)
            lines = []
    yield "".join(lines)


def _labels(entries: Iterable[ReviewedEpisode]) -> str:
    return " ".join(entry.label for entry in entries)
