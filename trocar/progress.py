"""Progress bars for long commands and the client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ml.progress import Progress


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Show a progress bar, and yield a callback that takes the fraction done. Draws only on a terminal."""
    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}, {remaining} left"
    with tqdm(total=1.0, desc=title, bar_format=layout, disable=None, leave=False) as bar:

        def show(done: float) -> None:
            bar.update(min(done, 1.0) - bar.n)

        yield show


@contextmanager
def bytes_bar(title: str, size: int, done: int = 0) -> Iterator[Callable[[int], object]]:
    """Show a transfer's progress and speed, and yield a callback that takes the bytes done. Hidden if it is brief."""
    with tqdm(
        desc=title, total=size, initial=done, unit="B", unit_scale=True, delay=0.5, disable=None, leave=False
    ) as bar:
        yield lambda position: bar.update(position - bar.n)
