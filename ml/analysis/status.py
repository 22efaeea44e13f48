"""Settles each frame's status."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ml.analysis.labelled import Labelled
from ml.view import Status

REACH_S = 1.0  # each way
SURELY_OUTSIDE = 0.1
LEAST_BETWEEN = 1 / 3  # the share of surely outside frames that carries those between them

Votes = deque[tuple[float, float]]  # a time, and the probability that the scope was then in a body


def with_status(frames: Iterable[Labelled]) -> Iterator[tuple[Labelled, Status]]:
    """A frame is outside if most of those around it look so, or fewer do and it lies between some that surely are.

    A majority over a centred window ignores a brief doubt, yet neither leads nor lags a real exit. But a scope in the
    hand sweeps close over skin and ports, whose blur passes for tissue against the lens.
    """
    waiting: deque[Labelled] = deque()
    votes: Votes = deque()
    for frame in frames:
        while waiting and frame.time_s > waiting[0].time_s + REACH_S:
            yield _settle(waiting.popleft(), votes)
        waiting.append(frame)
        if frame.inside is not None:
            votes.append((frame.time_s, frame.inside))
    while waiting:
        yield _settle(waiting.popleft(), votes)


def is_private(frame: Labelled, status: Status) -> bool:
    """Whether it must not be shown. A test card may bear a name, and a face may pass too briefly to win a majority."""
    return status != "ok" or (frame.inside is not None and frame.inside < SURELY_OUTSIDE)


def _settle(frame: Labelled, votes: Votes) -> tuple[Labelled, Status]:
    while votes and votes[0][0] < frame.time_s - REACH_S:
        votes.popleft()
    if frame.masks is None:
        return frame, "no_picture"
    lead = sum(1 if inside < 0.5 else -1 for _, inside in votes)
    if not lead and frame.inside is not None:
        lead = 1 if frame.inside < 0.5 else -1
    if frame.inside is None:  # it was not judged, so it takes the more private verdict of its neighbours
        before = [inside for when, inside in votes if when < frame.time_s]
        after = [inside for when, inside in votes if when > frame.time_s]
        frame = replace(frame, inside=min(before[-1:] + after[:1], default=None))
    return frame, "outside" if lead > 0 or _is_between(frame.time_s, votes) else "ok"


def _is_between(time_s: float, votes: Votes) -> bool:
    sure = [when for when, inside in votes if inside < SURELY_OUTSIDE]
    before, after = sum(when < time_s for when in sure), sum(when > time_s for when in sure)
    return min(before, after) > 1 and len(sure) >= LEAST_BETWEEN * len(votes)  # one frame alone may be a stray
