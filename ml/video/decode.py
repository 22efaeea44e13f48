"""Decodes chosen frames of one file."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from typing import NamedTuple

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from ml.video.index import NO_FRAME, Index, has_no_display_clock
from ml.video.shape import Shape
from ml.video.source import Part, container_of, has_loose_clock, open_video, read_packets

FRAMES_WORTH_A_SEEK = 30
MOST_REORDERING = 16


class Decoded(NamedTuple):
    number: int
    frame: av.VideoFrame
    shape: Shape


def decode(part: Part, index: Index, wanted: np.ndarray, threads: int, hardware: HWAccel | None) -> Iterator[Decoded]:
    """Yields the frames whose rising numbers are `wanted`, leaving out those that are damaged beyond decoding."""
    starts = index.numbers[index.entries["packet"]]
    starts = np.append(0, starts[1:])  # the first entry is reached by reading from the start
    entries = np.searchsorted(starts, wanted, side="right") - 1
    skippable = starts[entries[1:]] - wanted[:-1] > FRAMES_WORTH_A_SEEK
    firsts = np.flatnonzero(np.append(True, skippable))
    shape = None
    with ExitStack() as files:
        stream = None
        for entry, run in zip(entries[firsts], np.split(wanted, firsts[1:]), strict=True):
            start = int(index.entries["packet"][entry]) if entry else 0
            stream = stream or files.enter_context(open_video(part, hardware))
            packets = _seek(stream, index, entry) if start else read_packets(container_of(stream), stream)
            if packets is None:  # counting from the start is slower, and always right
                files.close()
                stream = files.enter_context(open_video(part, hardware))
                packets = islice(read_packets(container_of(stream), stream), start, None)
            if not stream.codec_context.is_open:
                stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            for number, frame in _decode_run(stream, packets, index.numbers[start:], run):
                shape = shape.following(frame, stream) if shape else Shape.of(frame, stream)
                yield Decoded(number, frame, shape)


def _seek(stream: av.VideoStream, index: Index, entry: int) -> Iterator[av.Packet] | None:
    """The packets from an entry on. Seeking is inexact, so it aims at the entry before and reads up to this one."""
    container = container_of(stream)
    before, target = index.entries[entry - 1], index.entries[entry]
    by_bytes = has_loose_clock(stream)
    try:
        aim = int(before["position" if by_bytes else "stamp"])
        container.seek(aim, stream=stream, unsupported_byte_offset=by_bytes)
    except av.FFmpegError:
        return None
    packets = read_packets(container, stream)
    for packet in packets:
        if packet.pos == target["position"] and packet.size == target["size"]:
            return chain([packet], packets)
        if (packet.pos or 0) > target["position"]:
            break
    return None


def _decode_run(
    stream: av.VideoStream, packets: Iterator[av.Packet], numbers: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[int, av.VideoFrame]]:
    context, unstamped, chosen = stream.codec_context, has_no_display_clock(stream), set(wanted.tolist())
    last = np.flatnonzero((numbers != NO_FRAME) & (numbers <= wanted[-1]))[-1]
    numbers = numbers[: last + 1 + (MOST_REORDERING if unstamped else 1)]  # one more packet may be a second field
    can_skip = context.name in {"h264", "mpeg2video"} and not unstamped

    def numbered() -> Iterator[av.Packet | None]:
        for number, packet in zip(map(int, numbers), packets, strict=False):
            if number not in chosen and context.codec.intra_only:
                continue
            if can_skip and number != NO_FRAME:  # nothing leans on an unwanted frame that is no reference
                context.skip_frame = "DEFAULT" if number in chosen else "NONREF"
            packet.pts = packet.dts = number  # the decoder carries it through to the frame
            yield packet
        yield None

    previous = NO_FRAME
    for packet in numbered():
        with suppress(av.FFmpegError):
            for frame in context.decode(packet):
                number = frame.pts
                if unstamped:  # a frame comes out a fixed number of packets late
                    number = max(previous + 1, NO_FRAME if frame.dts is None else frame.dts - context.reorder_depth)
                if number is not None and number > previous:
                    previous = number
                    if number in chosen:
                        yield number, frame
