"""Decides which frames are outside the body, by a vote of the frames around each."""

from collections import deque
from collections.abc import Iterable, Iterator

from ml.analysis.frames import LabelledFrame

VOTE_RADIUS_S = 1.0  # frames vote on those this near, before and after
SURELY_OUTSIDE = 0.1  # an inside probability
MIN_SURE_SHARE = 1 / 3  # of the votes, for the frames between surely outside ones to count as outside

Votes = deque[tuple[float, float]]  # time and inside probability


def set_status(frames: Iterable[LabelledFrame]) -> Iterator[LabelledFrame]:
    """Yield each frame, marked `outside` if most frames around it look so, or it is between some that surely are.

    A centred majority ignores brief errors, and neither leads nor lags a real exit. The second rule is for a hand-held
    scope that passes close over skin and ports, which look like tissue against the lens.
    """
    waiting: deque[LabelledFrame] = deque()
    votes: Votes = deque()
    for frame in frames:
        while waiting and frame.time_s > waiting[0].time_s + VOTE_RADIUS_S:
            yield _apply_votes(waiting.popleft(), votes)
        waiting.append(frame)
        if frame.inside is not None:
            votes.append((frame.time_s, frame.inside))
    while waiting:
        yield _apply_votes(waiting.popleft(), votes)


def must_blur(frame: LabelledFrame) -> bool:
    """Return whether to blur a whole frame. A test card may show a name, and a face may pass too fast to win a vote."""
    return frame.status != "ok" or (frame.inside is not None and frame.inside < SURELY_OUTSIDE)


def _apply_votes(frame: LabelledFrame, votes: Votes) -> LabelledFrame:
    """Mark the frame as outside the body if the nearby inside-body predictions vote for that."""
    while votes and votes[0][0] < frame.time_s - VOTE_RADIUS_S:
        votes.popleft()
    if frame.status == "no_picture":
        return frame
    majority = sum(1 if inside < 0.5 else -1 for _, inside in votes)
    if frame.inside is None:  # no model checked it, so it takes the lower probability of its neighbours
        before = [inside for when, inside in votes if when < frame.time_s]
        after = [inside for when, inside in votes if when > frame.time_s]
        frame.inside = min(before[-1:] + after[:1], default=None)
    elif not majority:
        majority = 1 if frame.inside < 0.5 else -1
    if majority > 0 or _is_between_outside_frames(frame.time_s, votes):
        frame.status = "outside"
    return frame


def _is_between_outside_frames(time_s: float, votes: Votes) -> bool:
    sure = [when for when, inside in votes if inside < SURELY_OUTSIDE]
    before, after = sum(when < time_s for when in sure), sum(when > time_s for when in sure)
    return min(before, after) > 1 and len(sure) >= MIN_SURE_SHARE * len(votes)  # a single frame may be an error
