"""Safe opening of untrusted video files. Files and URLs that they refer to are never opened."""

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
from ml.video.limits import MAX_BYTES, MAX_HEIGHT, MAX_WIDTH
from ml.video.spans import Span, SpanReader

if TYPE_CHECKING:
    from ml.video.dicom import DicomVideo

CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mxf,asf,flv,dv,ogg"  # FFmpeg's names; none can refer to other files
BARE_STREAMS = "mpegvideo,h264,hevc,mjpeg"  # only inside DICOM
FORMATS = "MP4, MOV, MKV, WebM, AVI, MPEG-PS, MPEG-TS, MXF, WMV, FLV, DV, Ogg and DICOM"
NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
UNRELIABLE_CLOCK: Any = Flags.ts_discont.value | Flags.no_timestamps.value  # flags are an int, despite the stubs
DECODER_LIMITS = {"max_pixels": str(2 * MAX_WIDTH * MAX_HEIGHT)}  # a frame may be larger than the header says
READ_BYTES = 2**17
MAX_CONSECUTIVE_ERRORS = 100
DICOM_ASPECT = "DICOM's pixel aspect"  # a key that `open_video` adds to the container's metadata


@dataclass(frozen=True)
class Part:
    """One file of a case."""

    path: Path
    name: str  # its name in error messages; never written into a result


@contextmanager
def open_video(part: Part, hardware: HWAccel | None = None) -> Iterator[av.VideoStream]:
    """Open a file and yield its main video stream. Raise BadInput if it has none or cannot be read."""
    if not part.path.is_file():
        cause = "it is a folder, not a video file" if part.path.is_dir() else "no such file"
        raise BadInput(f"{part.name}: {cause}")
    size = part.path.stat().st_size
    if not size:
        raise BadInput(f"{part.name}: the file is empty")
    if size > MAX_BYTES:
        raise BadInput(f"{part.name}: the file is larger than the limit of {MAX_BYTES // 2**40} TiB")
    with part.path.open("rb") as file, _open_container(file, size, part.name, hardware) as container:
        stream = _main_stream(container, part.name)
        stream.codec_context.options |= DECODER_LIMITS
        yield stream


def read_packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """Yield the packets of `streams`, or of all streams, skipping unreadable data."""
    errors = 0
    while errors < MAX_CONSECUTIVE_ERRORS:
        try:
            for packet in container.demux(*streams):
                if packet.size:
                    errors = 0
                    yield packet
            return
        except av.FFmpegError:
            errors += 1
        except IndexError:  # PyAV raises this at the end if a track appeared midway, as in damaged files
            return


def container_of(stream: av.VideoStream) -> InputContainer:
    assert isinstance(stream.container, InputContainer)
    return stream.container


def has_unreliable_clock(stream: av.VideoStream) -> bool:
    """Return whether the container is a broadcast format, whose clock may jump and which states no duration."""
    return bool(stream.container.format.flags & UNRELIABLE_CLOCK)


def unwrap_dicom(file: BinaryIO, name: str) -> "DicomVideo | None":
    """Return the video that a DICOM file wraps, or None for any other file."""
    file.seek(128)
    if file.read(4) != b"DICM":
        return None
    from ml.video.dicom import read_dicom_video  # pydicom is slow to import

    return read_dicom_video(file, name)


def _open_container(file: BinaryIO, size: int, name: str, hardware: HWAccel | None) -> InputContainer:
    """Open a video or DICOM file with FFmpeg, allowing only the listed formats and no protocols."""
    head = file.read(8)
    spans: list[Span] = [(0, size)]
    forced, pixel_aspect = None, None
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    if video := unwrap_dicom(file, name):
        spans, forced, pixel_aspect = video.spans, video.format, video.pixel_aspect
        options["format_whitelist"] += f",{BARE_STREAMS}"
    try:
        container = av.open(
            SpanReader(file, spans),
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
            cause = f"it is not a video file, or its start is damaged. Trocar reads {FORMATS}, and follows no playlist"
        raise BadInput(f"{name}: {cause}") from None
    container.metadata[DICOM_ASPECT] = str(pixel_aspect or 0)
    return container


def _main_stream(container: InputContainer, name: str) -> av.VideoStream:
    """Return the largest video stream that is not cover art or a thumbnail."""
    videos = [stream for stream in container.streams.video if not stream.disposition & NOT_FOOTAGE]
    if not videos:
        raise BadInput(f"{name}: it holds {'sound but ' if container.streams.audio else ''}no video")
    readable = [stream for stream in videos if stream.codec_context]
    if not readable:
        raise BadInput(f"{name}: its video is in a codec that Trocar cannot decode")
    return max(readable, key=_rank)


def _rank(stream: av.VideoStream) -> tuple[bool, int, bool]:
    """Return a sort key that prefers streams with several frames, then larger ones, then the default one."""
    area = stream.codec_context.width * stream.codec_context.height
    return stream.frames != 1, area, bool(stream.disposition & Disposition.default)
