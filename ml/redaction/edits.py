"""Combines, checks and looks up lists of redactions."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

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


def rect_of(box: Box) -> Rect:
    return box.left, box.top, box.width, box.height


def box_of(rect: Rect) -> Box:
    return Box(left=rect[0], top=rect[1], width=rect[2], height=rect[3])


def check_redaction(redaction: Redaction, display_size: Size, duration_s: float) -> None:
    """Raise BadInput for a user's redaction that would hide nothing."""
    start_s, end_s, box = redaction.start_s, redaction.end_s, redaction.box
    if not 0 <= start_s < end_s:
        raise BadInput(f"The time range from {start_s:g} to {end_s:g} s must start at 0 or later, and before its end.")
    if start_s >= duration_s:
        raise BadInput(f"The time range starts at {start_s:g} s, but the case lasts only {duration_s:.1f} s.")
    if box and not share_within(rect_of(box), (0, 0, *display_size)):
        place = "{:g},{:g},{:g},{:g}".format(*rect_of(box))
        raise BadInput("The box {} covers no part of the frame, which is {}×{} pixels.".format(place, *display_size))


def apply_edits(
    found: Iterable[Redaction], manual: Iterable[Redaction], restored: Iterable[Redaction]
) -> list[Redaction]:
    """Return the automatic redactions in `found` less what was restored, and the manual ones, in order of start."""
    kept = [each for each in found if each.kind != "manual"]
    for restore in restored:
        kept = [part for each in kept for part in _without(each, restore)]
    return sorted([*kept, *manual], key=lambda each: each.start_s)


def merge(redactions: Iterable[Redaction]) -> list[Redaction]:
    """Join the redactions that hide about the same area with no pause between them. Nothing hidden is uncovered."""
    merged: list[Redaction] = []
    running: list[Redaction] = []
    for each in sorted(redactions, key=lambda each: each.start_s):
        running = [other for other in running if other.end_s >= each.start_s - ROUNDING_S]
        if same := next((other for other in running if _is_same_area(each, other)), None):
            same.end_s = max(same.end_s, each.end_s)
            if same.box and each.box and same.box != each.box:
                same.box = box_of(union(rect_of(same.box), rect_of(each.box)))
        else:
            merged.append(each.model_copy())
            running.append(merged[-1])
    return merged


def split_by_part(redactions: Sequence[Redaction], durations_s: Sequence[float]) -> list[list[Redaction]]:
    """Return the redactions of each file of a case, with times from that file's start."""
    timeline = Timeline(redactions)
    return [
        [_between(each, max(0, each.start_s - start), each.end_s - start) for each in timeline.during(start, end)]
        for start, end in pairwise(accumulate(durations_s, initial=0.0))
    ]


class Timeline:
    """Looks up redactions by time."""

    def __init__(self, redactions: Sequence[Redaction]) -> None:
        self._redactions = redactions
        self._starts_s, self._ends_s = np.reshape([(each.start_s, each.end_s) for each in redactions], (-1, 2)).T

    def during(self, start_s: float, end_s: float) -> list[Redaction]:
        """Return those that apply to a frame shown from `start_s` to `end_s`: any overlap hides it."""
        overlaps = (self._starts_s < end_s - ROUNDING_S) & (start_s < self._ends_s - ROUNDING_S)
        return [self._redactions[index] for index in np.flatnonzero(overlaps).tolist()]


def _without(found: Redaction, restore: Redaction) -> list[Redaction]:
    """Return the parts of a redaction's time range that `restore` does not lift."""
    if found.box and restore.box:
        is_lifted = share_within(rect_of(found.box), rect_of(restore.box)) >= MIN_SHARE_RESTORED
    else:
        is_lifted = found.box is None and restore.box is None
    if not is_lifted or restore.kind not in (found.kind, "manual"):
        return [found]
    ranges = (found.start_s, min(found.end_s, restore.start_s)), (max(found.start_s, restore.end_s), found.end_s)
    return [_between(found, start, end) for start, end in ranges if end - start > ROUNDING_S]


def _is_same_area(one: Redaction, other: Redaction) -> bool:
    if one.kind != other.kind or not (one.box and other.box):
        return one.kind == other.kind and one.box == other.box
    both = union(rect_of(one.box), rect_of(other.box))
    return all(share_within(both, rect_of(box)) >= MIN_SHARE_MERGED for box in (one.box, other.box))


def _between(redaction: Redaction, start_s: float, end_s: float) -> Redaction:
    return redaction.model_copy(update={"start_s": start_s, "end_s": end_s})
