"""The progress bar that long commands share."""

from collections.abc import Iterator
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
