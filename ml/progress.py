"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share that is done, from 0 to 1."""


def no_progress(done: float) -> None:
    """For callers who do not watch."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one step that fills `start` to `end` of the whole."""
    return lambda done: progress(start + done * (end - start))
