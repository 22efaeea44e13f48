"""The quick check that a file can be analysed."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import av

from ml.errors import BadInput
from ml.video.limits import LEAST_SIDE, MOST_FRAMES, MOST_HEIGHT, MOST_SECONDS, MOST_WIDTH
from ml.video.shape import Shape
from ml.video.source import Part, container_of, has_loose_clock, open_video, read_packets

MOST_PACKETS_TO_FIRST_FRAME = 3000
AVI_CHUNK_BYTES = 8  # the least that a frame takes


@dataclass(frozen=True)
class Probe:
    width: int  # as displayed, with both eyes of a stereo pair
    height: int
    duration_s: float | None  # by the file's header, where that can be trusted


def probe(part: Part) -> Probe:
    """Reads the header and one frame, and raises BadInput if the file is unreadable or past a limit."""
    with open_video(part) as stream:
        context = stream.codec_context
        if context.width:
            _check_size(part, context.width, context.height)
        end_s, start_s = stated_end_s(stream), (container_of(stream).start_time or 0) / av.time_base
        duration_s = end_s - start_s if end_s and end_s > start_s else end_s
        check_length(part, duration_s or 0)
        if container_of(stream).format.name != "avi":  # whose header also counts dropped frames, or is not filled in
            check_frames(part, stream.frames)
        frame = _first_frame(stream)
        if frame is None:
            too_large = "" if context.width else f", or far larger than the limit of {MOST_WIDTH}×{MOST_HEIGHT}"
            raise BadInput(
                f"{part.name}: no frame of its video could be decoded: it is damaged or encrypted{too_large}"
            )
        _check_size(part, frame.width, frame.height)
        _check_pixels(part, frame)
        return Probe(*Shape.of(frame, stream).displayed, duration_s)


def stated_end_s(stream: av.VideoStream) -> float | None:
    container = container_of(stream)
    if container.format.name == "avi":  # FFmpeg shrinks a cut file's duration to fit, so go by the header's count
        is_filled_in = 0 < stream.frames < (container.size or 0) // AVI_CHUNK_BYTES
        return float(stream.frames * stream.time_base) if is_filled_in and stream.time_base else None
    return container.duration / av.time_base if container.duration and not has_loose_clock(stream) else None


def check_length(part: Part, seconds: float) -> None:
    if seconds > MOST_SECONDS:
        raise BadInput(f"{part.name}: it makes the case longer than the limit of {MOST_SECONDS // 3600} hours")


def check_frames(part: Part, frames: int) -> None:
    if frames > MOST_FRAMES:
        raise BadInput(f"{part.name}: it gives the case more frames than the limit of {MOST_FRAMES:,}")


def _check_size(part: Part, width: int, height: int) -> None:
    short, long = sorted((width, height))
    if long > MOST_WIDTH or short > MOST_HEIGHT:
        raise BadInput(f"{part.name}: {width}×{height} is larger than the limit of {MOST_WIDTH}×{MOST_HEIGHT}")
    if short < LEAST_SIDE:
        raise BadInput(f"{part.name}: {width}×{height} is too small: each side needs {LEAST_SIDE} pixels")


def _check_pixels(part: Part, frame: av.VideoFrame) -> None:
    try:
        av.VideoFrame(LEAST_SIDE, LEAST_SIDE, frame.format.name).reformat(format="yuv420p", threads=1)
    except av.FFmpegError:
        cause = f"FFmpeg cannot convert its pixel format, {frame.format.name}: save it again as H.264"
        raise BadInput(f"{part.name}: {cause}") from None


def _first_frame(stream: av.VideoStream) -> av.VideoFrame | None:
    packets = islice(read_packets(container_of(stream), stream), MOST_PACKETS_TO_FIRST_FRAME)
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            for frame in stream.codec_context.decode(packet):
                return frame
    return None
