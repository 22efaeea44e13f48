"""Combines, checks and looks up lists of redactions."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from ml.analysis.report.types import Box, Redaction
from ml.errors import BadInput
from ml.redaction.boxes import Rect, share_within, union
from ml.view import Size

REDACTIONS = TypeAdapter(list[Redaction])
ROUNDING_S = 0.001  # of the times in report.json
MIN_SHARE_RESTORED = 0.6  # another analysis finds the same caption in a slightly different box
MIN_SHARE_MERGED = 0.6


class Finding(NamedTuple):
    """An area of one frame that automatic redaction found."""

    kind: Literal["text", "outside"]
    box: tuple[int, int, int, int] | None  # in displayed pixels; None is the whole frame


def box_to_rect(box: Box) -> Rect:
    return box.left, box.top, box.width, box.height


def rect_to_box(rect: Rect) -> Box:
    return Box(left=rect[0], top=rect[1], width=rect[2], height=rect[3])


def check_redaction(redaction: Redaction, display_size: Size, duration_s: float) -> None:
    """Raise BadInput for a user's redaction that would hide nothing."""
    start_s, end_s, box = redaction.start_s, redaction.end_s, redaction.box
    if not 0 <= start_s < end_s:
        raise BadInput(f"The time range from {start_s:g} to {end_s:g} s must start at 0 or later, and before its end.")
    if start_s >= duration_s:
        raise BadInput(f"The time range starts at {start_s:g} s, but the case lasts only {duration_s:.1f} s.")
    if box and not share_within(box_to_rect(box), (0, 0, *display_size)):
        place = "{:g},{:g},{:g},{:g}".format(*box_to_rect(box))
        raise BadInput("The box {} covers no part of the frame, which is {}×{} pixels.".format(place, *display_size))


def apply_edits(
    found: Iterable[Redaction], manual: Iterable[Redaction], restored: Iterable[Redaction]
) -> list[Redaction]:
    """Return the automatic redactions in `found` minus the restored ones, plus the manual ones, by start time."""
    kept = [each for each in found if each.kind != "manual"]
    for restore in restored:
        kept = [part for each in kept for part in _subtract(each, restore)]
    return sorted([*kept, *manual], key=lambda each: each.start_s)


def merge(redactions: Iterable[Redaction]) -> list[Redaction]:
    """Return redactions joined where they hide about the same area without a pause. No area is uncovered."""
    merged: list[Redaction] = []
    active: list[Redaction] = []
    for each in sorted(redactions, key=lambda each: each.start_s):
        active = [other for other in active if other.end_s >= each.start_s - ROUNDING_S]
        if same := next((other for other in active if _is_same_area(each, other)), None):
            same.end_s = max(same.end_s, each.end_s)
            if same.box and each.box and same.box != each.box:
                same.box = rect_to_box(union(box_to_rect(same.box), box_to_rect(each.box)))
        else:
            merged.append(each.model_copy())
            active.append(merged[-1])
    return merged


def split_by_part(redactions: Sequence[Redaction], durations_s: Sequence[float]) -> list[list[Redaction]]:
    """Return the redactions of each file of a case, with times from that file's start."""
    timeline = Timeline(redactions)
    return [
        [_with_times(each, max(0, each.start_s - start), each.end_s - start) for each in timeline.during(start, end)]
        for start, end in pairwise(accumulate(durations_s, initial=0.0))
    ]


class Timeline:
    """Looks up redactions by time."""

    def __init__(self, redactions: Sequence[Redaction]) -> None:
        self._redactions = redactions
        self._starts_s, self._ends_s = np.reshape([(each.start_s, each.end_s) for each in redactions], (-1, 2)).T

    def during(self, start_s: float, end_s: float) -> list[Redaction]:
        """Return the redactions that overlap the time from `start_s` to `end_s`, however briefly."""
        overlaps = (self._starts_s < end_s - ROUNDING_S) & (start_s < self._ends_s - ROUNDING_S)
        return [self._redactions[index] for index in np.flatnonzero(overlaps).tolist()]


def _subtract(found: Redaction, restore: Redaction) -> list[Redaction]:
    """Return the parts of a redaction's time range that `restore` does not cover."""
    if found.box and restore.box:
        is_restored = share_within(box_to_rect(found.box), box_to_rect(restore.box)) >= MIN_SHARE_RESTORED
    else:
        is_restored = found.box is None and restore.box is None
    if not is_restored or restore.kind not in (found.kind, "manual"):
        return [found]
    ranges = (found.start_s, min(found.end_s, restore.start_s)), (max(found.start_s, restore.end_s), found.end_s)
    return [_with_times(found, start, end) for start, end in ranges if end - start > ROUNDING_S]


def _is_same_area(one: Redaction, other: Redaction) -> bool:
    if one.kind != other.kind or not (one.box and other.box):
        return one.kind == other.kind and one.box == other.box
    both = union(box_to_rect(one.box), box_to_rect(other.box))
    return all(share_within(both, box_to_rect(box)) >= MIN_SHARE_MERGED for box in (one.box, other.box))


def _with_times(redaction: Redaction, start_s: float, end_s: float) -> Redaction:
    return redaction.model_copy(update={"start_s": start_s, "end_s": end_s})
