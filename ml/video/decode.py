"""Decoding of selected frames from one file."""

import logging
import mmap
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from typing import NamedTuple

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from ml.errors import BadInput
from ml.video.index import NO_FRAME, Index, lacks_display_timestamps
from ml.video.shape import Shape
from ml.video.source import Part, container_of, has_unreliable_clock, open_video, read_packets

log = logging.getLogger(__name__)

MIN_SEEK_FRAMES = 30
MAX_REORDER_DEPTH = 16
MATROSKA, CLUSTER = "matroska,webm", b"\x1f\x43\xb6\x75"
AVI, CHUNK_HEADER_BYTES = "avi", 8
MAY_LACK_INDEX = {MATROSKA, AVI, "flv"}


class DecodedFrame(NamedTuple):
    number: int
    frame: av.VideoFrame
    shape: Shape


def decode(
    part: Part, index: Index, wanted: np.ndarray, threads: int, hardware: HWAccel | None
) -> Iterator[DecodedFrame]:
    """Yield the frames with the increasing numbers in `wanted`, skipping any that are too damaged to decode.

    A GPU that is full or reset also loses frames, so the CPU takes over from the first frame that it loses.
    """
    done = 0
    if hardware:
        with suppress(BadInput), closing(_decode(part, index, wanted, threads, hardware)) as frames:
            for decoded in frames:
                if decoded.number != wanted[done]:
                    break
                yield decoded
                done += 1
        if done == len(wanted):
            return
        log.info("decoding on the CPU from frame %d, which NVDEC did not give", wanted[done])
    yield from _decode(part, index, wanted[done:], threads, None)


def _decode(
    part: Part, index: Index, wanted: np.ndarray, threads: int, hardware: HWAccel | None
) -> Generator[DecodedFrame, None, None]:
    """Yield the wanted frames using one decoder, seeking over long gaps between them."""
    starts = index.numbers[index.entries["packet"]]
    starts = np.append(0, starts[1:])  # the first entry is reached by reading from the start
    entries = np.searchsorted(starts, wanted, side="right") - 1
    skippable = starts[entries[1:]] - wanted[:-1] > MIN_SEEK_FRAMES
    firsts = np.flatnonzero(np.append(True, skippable))
    shape = None
    with ExitStack() as files:
        stream = None
        for entry, run in zip(entries[firsts], np.split(wanted, firsts[1:]), strict=True):
            start = int(index.entries["packet"][entry]) if entry else 0
            stream = stream or files.enter_context(open_video(part, hardware))
            packets = _seek(part, stream, index, entry) if start else read_packets(container_of(stream), stream)
            if packets is None:  # reading from the start is slower, but always correct
                files.close()
                stream = files.enter_context(open_video(part, hardware))
                packets = islice(read_packets(container_of(stream), stream), start, None)
            if not stream.codec_context.is_open:
                stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
            for number, frame in _decode_run(stream, packets, index.numbers[start:], run):
                if hardware and not shape:
                    _log_decoder(stream)
                shape = shape.following(frame, stream) if shape else Shape.of(frame, stream)
                yield DecodedFrame(number, frame, shape)


def _log_decoder(stream: av.VideoStream) -> None:
    """Log what decoded the stream's first frame. FFmpeg falls back to the CPU without saying so."""
    if stream.codec_context.pix_fmt == "cuda":
        log.info("decoding %s with NVDEC", stream.name)
    else:
        log.info("decoding %s on the CPU, since NVDEC does not take this stream", stream.name)


def _seek(part: Part, stream: av.VideoStream, index: Index, entry: int) -> Iterator[av.Packet] | None:
    """Return the packets from a key frame on, or None. Seeking is inexact, so it aims one key frame early."""
    container = container_of(stream)
    before, target = index.entries[entry - 1], index.entries[entry]
    position = int(before["position"])
    try:
        if has_unreliable_clock(stream) or _is_past_index(stream, position):
            if container.format.name == MATROSKA:  # must resume at a cluster's start, from outside any cluster
                container.seek(int(index.entries[0]["stamp"]), stream=stream)
                position = _cluster_at(part, position)
            elif container.format.name == AVI:  # inside a frame, FFmpeg can mistake data for a header
                position -= CHUNK_HEADER_BYTES
            container.seek(position, stream=stream, unsupported_byte_offset=True)
        else:
            container.seek(int(before["stamp"]), stream=stream)
    except av.FFmpegError:
        return None
    packets = read_packets(container, stream)
    for packet in packets:
        if packet.pos == target["position"] and packet.size == target["size"]:
            return chain([packet], packets)
        if (packet.pos or 0) > target["position"]:
            break
    return None


def _is_past_index(stream: av.VideoStream, position: int) -> bool:
    """Return whether `position` is past the container's index. Seeking there by time would read all earlier data."""
    known = stream.index_entries
    return stream.container.format.name in MAY_LACK_INDEX and (not len(known) or known[len(known) - 1].pos < position)


def _cluster_at(part: Part, position: int) -> int:
    """Return the offset of the last Matroska cluster that starts before `position`."""
    with part.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return max(0, content.rfind(CLUSTER, 0, position))


def _decode_run(
    stream: av.VideoStream, packets: Iterator[av.Packet], numbers: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Decode consecutive packets, and yield the wanted frames with their numbers."""
    context, lacks_pts, chosen = stream.codec_context, lacks_display_timestamps(stream), set(wanted.tolist())
    last = np.flatnonzero((numbers != NO_FRAME) & (numbers <= wanted[-1]))[-1]
    numbers = numbers[: last + 1 + (MAX_REORDER_DEPTH if lacks_pts else 1)]  # one more packet may be a second field
    can_skip = context.name in {"h264", "mpeg2video"} and not lacks_pts

    def numbered_packets() -> Iterator[av.Packet | None]:
        for number, packet in zip(map(int, numbers), packets, strict=False):
            if number not in chosen and context.codec.intra_only:
                continue
            if can_skip and number != NO_FRAME:  # unwanted non-reference frames need no decoding
                context.skip_frame = "DEFAULT" if number in chosen else "NONREF"
            packet.pts = packet.dts = number  # the decoder carries it through to the frame
            yield packet
        yield None

    previous = NO_FRAME
    for packet in numbered_packets():
        with suppress(av.FFmpegError):
            for frame in context.decode(packet):
                number = frame.pts
                if lacks_pts:  # a frame comes out a fixed number of packets late
                    number = max(previous + 1, NO_FRAME if frame.dts is None else frame.dts - context.reorder_depth)
                if number is not None and number > previous:
                    previous = number
                    if number in chosen:
                        yield number, frame
