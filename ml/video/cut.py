"""Cuts a clip out of a video that Trocar made."""

from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import av

from ml.progress import Progress, no_progress
from ml.video.encode import SOFTWARE, join, write_piece

THREADS = 2


def cut(video: BinaryIO, target: Path, start_s: float, end_s: float, progress: Progress = no_progress) -> None:
    """It is encoded anew, so that it holds no frame from before the one that shows at `start_s`."""
    piece = target.with_suffix(".ts")
    with av.open(video, "r", format="mp4") as source:
        stream = source.streams.video[0]
        assert stream.time_base and stream.average_rate
        source.seek(int(start_s / stream.time_base), stream=stream)
        frames = takewhile(lambda frame: frame.time < end_s, source.decode(stream))
        with write_piece(piece, (stream.width, stream.height), float(stream.average_rate), SOFTWARE, THREADS) as add:
            for frame in frames:
                if frame.time + frame.duration * stream.time_base > start_s + 1e-4:
                    time_s = max(0, frame.time - start_s)
                    add(frame, time_s)
                    progress(time_s / (end_s - start_s))
    join([piece], target, end_s - start_s)
    piece.unlink()
