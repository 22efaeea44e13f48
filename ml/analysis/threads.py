"""Overlaps the stages of a stream. Their work is in FFmpeg, OpenCV and ONNX Runtime, which let go of the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

DEPTH = 4  # items that may wait between two stages


def mapped(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    """Like `map`, on so many threads, in order, and only a few items ahead of the reader."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + DEPTH:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Runs a stream, which yields no None, on a thread of its own."""
    for item in mapped(lambda _: next(items, None), repeat(None), 1):
        if item is None:
            return
        yield item
