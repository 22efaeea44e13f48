"""H.264 encoding in pieces, joining them into an MP4 that browsers play, and cutting clips."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from ml.files import scratch_in
from ml.progress import Progress, no_progress
from ml.video.filters import BT709
from ml.video.source import read_packets
from ml.view import Size

THREADS = 2


def cut_clip(video: BinaryIO, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
    """Write a time range of one of Trocar's videos as an MP4. It is re-encoded, so no earlier frame is included."""
    piece = target.with_suffix(".ts")
    with av.open(video, "r", format="mp4") as source:
        stream = source.streams.video[0]
        assert stream.time_base and stream.average_rate
        source.seek(int(start_s / stream.time_base), stream=stream)
        size = stream.codec_context.width, stream.codec_context.height
        with write_piece(piece, size, float(stream.average_rate), SOFTWARE, THREADS) as add:
            for frame in source.decode(stream):
                assert frame.time is not None
                if frame.time >= end_s:
                    break
                if frame.time + frame.duration * stream.time_base > start_s + 1e-4:
                    time_s = max(0, frame.time - start_s)
                    add(frame, time_s)
                    progress(time_s / (end_s - start_s))
    join([piece], target, end_s - start_s)
    piece.unlink()


log = logging.getLogger(__name__)

TICKS = 90_000  # per second
TICK = Fraction(1, TICKS)
KEY_FRAME_EVERY_S = 2
SOFTWARE, NVENC = "libx264", "h264_nvenc"
SETTINGS = {
    # The fastest preset, with the cheap features that reduce file size turned back on.
    SOFTWARE: {"preset": "ultrafast", "crf": "24", "x264-params": "cabac=1:deblock=0,0:8x8dct=1:aq-mode=1"},
    NVENC: {"preset": "p4", "rc": "vbr", "cq": "26", "b": "0"},
}


@contextmanager
def write_piece(
    path: Path, size: Size, rate: float, encoder: str, threads: int
) -> Iterator[Callable[[av.VideoFrame, float], None]]:
    """Open a video piece, and yield a function that encodes a frame at its time in the case.

    A piece is MPEG-TS, which repeats the codec headers, so pieces can be joined without encoding them again.
    """
    with ExitStack() as stack:
        try:
            container, stream = stack.enter_context(_open_encoder(path, size, rate, encoder, threads))
        except av.FFmpegError as error:  # a GPU serves only a few encoders at once, and others may have taken them
            if encoder == SOFTWARE:
                raise
            log.info("encoding a piece with x264, since NVENC did not open: %s", error)
            container, stream = stack.enter_context(_open_encoder(path, size, rate, SOFTWARE, threads))

        def add(canvas: av.VideoFrame, time_s: float) -> None:
            canvas.pts, canvas.time_base, canvas.pict_type = round(time_s * TICKS), TICK, PictureType.NONE
            container.mux(stream.encode(canvas))

        yield add
        container.mux(stream.encode())


@contextmanager
def _open_encoder(
    path: Path, size: Size, rate: float, encoder: str, threads: int
) -> Iterator[tuple[OutputContainer, av.VideoStream]]:
    with av.open(f"file:{path}", "w", format="mpegts") as container:
        container.metadata.update(service_provider=encoder, service_name=repr(rate))
        stream = container.add_stream(encoder, Fraction(rate).limit_denominator(1001), dict(SETTINGS[encoder]))
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = *size, "yuv420p"
        context.time_base, context.sample_aspect_ratio = TICK, Fraction(1)
        context.colorspace, context.color_range = BT709, ColorRange.MPEG
        context.color_primaries, context.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        context.gop_size = max(1, round(KEY_FRAME_EVERY_S * rate))
        context.max_b_frames = 0  # frames stay in order, so pieces meet cleanly at any frame rate
        context.thread_type, context.thread_count = "FRAME", threads
        context.open()
        yield container, stream


def join(pieces: Sequence[Path], target: Path, duration_s: float) -> None:
    """Copy the pieces into one MP4. Each frame lasts until the next, and the first always starts at 0.

    An MP4 track has one set of H.264 parameters, so pieces from NVENC are encoded again if others are from x264.
    Workers may differ, and a GPU may run out of encoders at any time.
    """
    origins = [_read_encoder_and_rate(piece) for piece in pieces]
    is_mixed = len({encoder for encoder, _ in origins}) > 1
    with (
        scratch_in(target.parent) as scratch,
        av.open(f"file:{target}", "w", format="mp4", options={"movflags": "+faststart"}) as joined,
    ):
        previous = None
        for original, (encoder, rate) in zip(pieces, origins, strict=True):
            piece = _transcode(original, scratch / "piece.ts", rate) if is_mixed and encoder != SOFTWARE else original
            with av.open(f"file:{piece}", format="mpegts") as source:
                if not joined.streams:
                    joined.add_stream_from_template(source.streams[0]).time_base = TICK
                for packet in read_packets(source):
                    packet.stream = joined.streams[0]
                    packet.pts = packet.dts = packet.pts if previous else 0
                    if previous:
                        _mux_until(joined, previous, packet.pts or 0)
                    previous = packet
        assert previous
        _mux_until(joined, previous, round(duration_s * TICKS))


def _read_encoder_and_rate(piece: Path) -> tuple[str, float]:
    with av.open(f"file:{piece}", format="mpegts") as source:
        tags = source.programs[0].metadata
    return tags["service_provider"], float(tags["service_name"])


def _transcode(piece: Path, target: Path, rate: float) -> Path:
    with av.open(f"file:{piece}", format="mpegts") as source:
        context = source.streams.video[0].codec_context
        with write_piece(target, (context.width, context.height), rate, SOFTWARE, threads=0) as add:
            for frame in source.decode(video=0):
                add(frame, frame.time or 0)
    return target


def _mux_until(container: OutputContainer, packet: av.Packet, end: int) -> None:
    """Write a packet with a duration that ends at the timestamp `end`."""
    packet.duration = max(1, end - (packet.pts or 0))
    container.mux(packet)
