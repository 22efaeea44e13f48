"""The progress bars that long commands and the client share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ml.progress import Progress


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Draws on a terminal, and stays silent in a pipe or a log."""
    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}, {remaining} left"
    with tqdm(total=1.0, desc=title, bar_format=layout, disable=None, leave=False) as bar:

        def show(done: float) -> None:
            bar.update(min(done, 1.0) - bar.n)

        yield show


@contextmanager
def bytes_bar(title: str, size: int, done: int = 0) -> Iterator[Callable[[int], object]]:
    """The same, with the speed. It is told how many bytes are done, and stays away from a small file."""
    with tqdm(
        desc=title, total=size, initial=done, unit="B", unit_scale=True, delay=0.5, disable=None, leave=False
    ) as bar:
        yield lambda reached: bar.update(reached - bar.n)
