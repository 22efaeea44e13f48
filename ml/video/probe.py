"""A quick check that a file can be analysed, and the checks of the input limits."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import av

from ml.errors import BadInput
from ml.video.limits import MAX_FRAMES, MAX_HEIGHT, MAX_SECONDS, MAX_WIDTH, MIN_SIDE
from ml.video.shape import Shape
from ml.video.source import Part, container_of, has_unreliable_clock, open_video, read_packets

MAX_PACKETS_TO_FIRST_FRAME = 3000
AVI_CHUNK_BYTES = 8  # the minimum size of a frame's chunk


@dataclass(frozen=True)
class Probe:
    width: int  # as displayed, with both eyes of a stereo pair
    height: int
    duration_s: float | None  # by the file's header, where that can be trusted


def probe(part: Part) -> Probe:
    """Return a file's size and duration from its header and first frame. Raise BadInput if it is unusable."""
    with open_video(part) as stream:
        context = stream.codec_context
        if context.width:
            _check_size(part, context.width, context.height)
        end_s, start_s = stated_end_s(stream), (container_of(stream).start_time or 0) / av.time_base
        duration_s = end_s - start_s if end_s and end_s > start_s else end_s
        check_duration(part, duration_s or 0)
        if container_of(stream).format.name != "avi":  # AVI counts dropped frames too, or has no count
            check_frame_count(part, stream.frames)
        frame = _first_frame(stream)
        if frame is None:
            or_huge = "" if context.width else f", or far larger than the limit of {MAX_WIDTH}×{MAX_HEIGHT}"
            raise BadInput(f"{part.name}: no frame of its video could be decoded: it is damaged or encrypted{or_huge}")
        _check_size(part, frame.width, frame.height)
        try:
            av.VideoFrame(MIN_SIDE, MIN_SIDE, frame.format.name).reformat(format="yuv420p", threads=1)
        except av.FFmpegError:
            cause = f"FFmpeg cannot convert its pixel format, {frame.format.name}: save it again as H.264"
            raise BadInput(f"{part.name}: {cause}") from None
        return Probe(*Shape.of(frame, stream).displayed, duration_s)


def stated_end_s(stream: av.VideoStream) -> float | None:
    """Return the end time that the file's header states, or None if it is missing or unreliable."""
    container = container_of(stream)
    if container.format.name == "avi":  # FFmpeg shortens a truncated file's duration, so use the frame count
        is_filled_in = 0 < stream.frames < (container.size or 0) // AVI_CHUNK_BYTES
        return float(stream.frames * stream.time_base) if is_filled_in and stream.time_base else None
    return container.duration / av.time_base if container.duration and not has_unreliable_clock(stream) else None


def check_duration(part: Part, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise BadInput(f"{part.name}: it makes the case longer than the limit of {MAX_SECONDS // 3600} hours")


def check_frame_count(part: Part, frames: int) -> None:
    if frames > MAX_FRAMES:
        raise BadInput(f"{part.name}: it gives the case more frames than the limit of {MAX_FRAMES:,}")


def _check_size(part: Part, width: int, height: int) -> None:
    short, long = sorted((width, height))
    if long > MAX_WIDTH or short > MAX_HEIGHT:
        raise BadInput(f"{part.name}: {width}×{height} is larger than the limit of {MAX_WIDTH}×{MAX_HEIGHT}")
    if short < MIN_SIDE:
        raise BadInput(f"{part.name}: {width}×{height} is too small: each side needs {MIN_SIDE} pixels")


def _first_frame(stream: av.VideoStream) -> av.VideoFrame | None:
    """Return the first frame that decodes, or None."""
    packets = islice(read_packets(container_of(stream), stream), MAX_PACKETS_TO_FIRST_FRAME)
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            for frame in stream.codec_context.decode(packet):
                return frame
    return None
