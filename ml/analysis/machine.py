"""Divides an analysis among the cores and GPU. Threads suffice: FFmpeg, OpenCV and ONNX Runtime release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import TypeVar

import cv2
from av.codec.hwaccel import HWAccel

from ml.segment.selection import find_gpu
from ml.video.encode import SOFTWARE
from ml.video.hardware import find_decoder, find_encoder
from ml.view import Size

Item = TypeVar("Item")
Result = TypeVar("Result")

QUEUE_SIZE = 4  # items that may wait between two stages
CORES_PER_CHUNK = 4  # about what the stages of one chunk can keep busy
MAX_PARALLEL_CHUNKS = 4  # beyond this, the GIL and memory limit the speed, and only more workers help
GPU_BATCH = 8


@dataclass(frozen=True)
class Machine:
    parallel_chunks: int  # chunks that run in parallel
    threads: int  # for each stage of a chunk
    device: str | None = None  # torch's name for it; None is ONNX Runtime on the CPU
    decoder: HWAccel | None = None
    encoder: str = SOFTWARE
    batch: int = 1  # on a CPU, one frame fits in the cache and a batch does not


def threads_per_chunk() -> int:
    return min(
        cv2.getNumberOfCPUs(), CORES_PER_CHUNK
    )  # OpenCV respects a container's quota, which os.cpu_count does not


def find_machine(canvas_size: Size, draws_overlay: bool) -> Machine:
    """Return the thread counts, device and video codecs to use on this computer."""
    parallel_chunks = min(MAX_PARALLEL_CHUNKS, max(1, cv2.getNumberOfCPUs() // CORES_PER_CHUNK))
    if (device := find_gpu()) is None:
        # With an overlay to paint and encode, the stages fill two cores by themselves, and more threads only contend.
        is_full = draws_overlay and cv2.getNumberOfCPUs() <= 2
        return Machine(parallel_chunks, 1 if is_full else threads_per_chunk())
    encoder = find_encoder(canvas_size) if draws_overlay else SOFTWARE
    return Machine(parallel_chunks, threads_per_chunk(), device, find_decoder(), encoder, GPU_BATCH)


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, in order, from a thread pool that stays only a few items ahead."""
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= threads + QUEUE_SIZE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def prefetch(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Yield the items, which a background thread reads in advance. No item may be None."""
    for item in parallel_map(lambda _: next(items, None), repeat(None), 1):
        if item is None:
            return
        yield item
