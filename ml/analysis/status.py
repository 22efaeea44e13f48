"""Settles each frame's status."""

from collections import deque
from collections.abc import Iterable, Iterator

from ml.analysis.labelled import Labelled
from ml.view import Status

REACH_S = 1.0  # each way
SURELY_OUTSIDE = 0.1


def with_status(frames: Iterable[Labelled]) -> Iterator[tuple[Labelled, Status]]:
    """A frame is outside if most of those around it look so.

    A majority over a centred window ignores a brief doubt, yet neither leads nor lags a real exit.
    """
    waiting: deque[Labelled] = deque()
    votes: deque[tuple[float, bool]] = deque()
    for frame in frames:
        while waiting and frame.time_s > waiting[0].time_s + REACH_S:
            yield _settle(waiting.popleft(), votes)
        waiting.append(frame)
        if frame.inside is not None:
            votes.append((frame.time_s, frame.inside < 0.5))
    while waiting:
        yield _settle(waiting.popleft(), votes)


def is_private(frame: Labelled, status: Status) -> bool:
    """Whether it must not be shown. A test card may bear a name, and a face may pass too briefly to win a majority."""
    return status != "ok" or (frame.inside is not None and frame.inside < SURELY_OUTSIDE)


def _settle(frame: Labelled, votes: deque[tuple[float, bool]]) -> tuple[Labelled, Status]:
    while votes and votes[0][0] < frame.time_s - REACH_S:
        votes.popleft()
    if frame.masks is None:
        return frame, "no_picture"
    lead = sum(1 if outside else -1 for _, outside in votes)
    if not lead and frame.inside is not None:
        lead = 1 if frame.inside < 0.5 else -1
    return frame, "outside" if lead > 0 else "ok"
