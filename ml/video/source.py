"""Opens a user's file as a video, and never anything that the file points to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from ml.errors import BadInput
from ml.video.limits import MOST_BYTES, MOST_HEIGHT, MOST_WIDTH
from ml.video.spans import Span, Spans

if TYPE_CHECKING:
    from ml.video.dicom import Wrapped

CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mxf,asf,flv,dv,ogg"  # FFmpeg's names; none leads to another file
BARE_STREAMS = "mpegvideo,h264,hevc,mjpeg"  # only inside DICOM
KNOWN = "MP4, MOV, MKV, WebM, AVI, MPEG-PS, MPEG-TS, MXF, WMV, FLV, DV, Ogg and DICOM"
NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
LOOSE_CLOCK: Any = Flags.ts_discont.value | Flags.no_timestamps.value  # a format's flags are an int, despite the stubs
DECODER_LIMITS = {"max_pixels": str(2 * MOST_WIDTH * MOST_HEIGHT)}  # a frame may be larger than the header says
READ_BYTES = 2**17
MOST_FAULTS_IN_A_ROW = 100
DICOM_ASPECT = "DICOM's pixel aspect"  # a key that `open_video` adds to the container's metadata


@dataclass(frozen=True)
class Part:
    """One file of a case."""

    path: Path
    name: str  # what messages call it; never written into a result


@contextmanager
def open_video(part: Part, hardware: HWAccel | None = None) -> Iterator[av.VideoStream]:
    """Yields the file's main video stream."""
    if not part.path.is_file():
        cause = "it is a folder, not a video file" if part.path.is_dir() else "no such file"
        raise BadInput(f"{part.name}: {cause}")
    size = part.path.stat().st_size
    if not size:
        raise BadInput(f"{part.name}: the file is empty")
    if size > MOST_BYTES:
        raise BadInput(f"{part.name}: the file is larger than the limit of {MOST_BYTES // 2**40} TiB")
    with part.path.open("rb") as file, _open_container(file, size, part.name, hardware) as container:
        stream = _main_stream(container, part.name)
        stream.codec_context.options |= DECODER_LIMITS
        yield stream


def read_packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets of `streams`, or of all, stepping over what cannot be read."""
    faults = 0
    while faults < MOST_FAULTS_IN_A_ROW:
        try:
            for packet in container.demux(*streams):
                if packet.size:
                    faults = 0
                    yield packet
            return
        except av.FFmpegError:
            faults += 1
        except IndexError:  # after the last packet, PyAV trips over a track that appeared midway, as damage can feign
            return


def container_of(stream: av.VideoStream) -> InputContainer:
    assert isinstance(stream.container, InputContainer)
    return stream.container


def has_loose_clock(stream: av.VideoStream) -> bool:
    """Whether the container is a broadcast one, whose clock may jump and whose header gives no length."""
    return bool(stream.container.format.flags & LOOSE_CLOCK)


def unwrap_dicom(file: BinaryIO, name: str) -> "Wrapped | None":
    """Return the video that a DICOM file wraps, or None for any other file."""
    file.seek(128)
    if file.read(4) != b"DICM":
        return None
    from ml.video.dicom import unwrap  # pydicom is slow to import

    return unwrap(file, name)


def _open_container(file: BinaryIO, size: int, name: str, hardware: HWAccel | None) -> InputContainer:
    head = file.read(8)
    spans: list[Span] = [(0, size)]
    forced, pixel_aspect = None, None
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    if wrapped := unwrap_dicom(file, name):
        spans, forced, pixel_aspect = wrapped.spans, wrapped.format, wrapped.pixel_aspect
        options["format_whitelist"] += f",{BARE_STREAMS}"
    try:
        container = av.open(
            Spans(file, spans),
            "r",
            format=forced,
            options=DECODER_LIMITS,  # opening decodes a frame
            container_options=options,
            buffer_size=READ_BYTES,
            hwaccel=hardware,
        )
    except av.FFmpegError:
        if head[4:8] == b"ftyp":
            cause = "its index is missing or damaged, as when a recorder is switched off or a copy is cut short"
        else:
            cause = f"it is not a video file, or its start is damaged. Trocar reads {KNOWN}, and follows no playlist"
        raise BadInput(f"{name}: {cause}") from None
    container.metadata[DICOM_ASPECT] = str(pixel_aspect or 0)
    return container


def _main_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The largest moving picture: not cover art, a thumbnail or a small copy."""
    videos = [stream for stream in container.streams.video if not stream.disposition & NOT_FOOTAGE]
    if not videos:
        raise BadInput(f"{name}: it holds {'sound but ' if container.streams.audio else ''}no video")
    readable = [stream for stream in videos if stream.codec_context]
    if not readable:
        raise BadInput(f"{name}: its video is in a codec that Trocar cannot decode")
    return max(readable, key=_rank)


def _rank(stream: av.VideoStream) -> tuple[bool, int, bool]:
    area = stream.codec_context.width * stream.codec_context.height
    return stream.frames != 1, area, bool(stream.disposition & Disposition.default)
