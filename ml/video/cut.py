"""Cuts a clip out of a video that Trocar made."""

from pathlib import Path
from typing import BinaryIO

import av

from ml.progress import Progress, no_progress
from ml.video.encode import SOFTWARE, join, write_piece

THREADS = 2


def cut(video: BinaryIO, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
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
