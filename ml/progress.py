"""Progress callbacks for long-running work."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""A callback that receives the completed fraction, from 0 to 1."""


def no_progress(done: float) -> None:
    """Ignore a progress update."""


def sub_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback for one step, which maps the step's 0 to 1 onto `start` to `end` of `progress`."""
    return lambda done: progress(start + done * (end - start))
