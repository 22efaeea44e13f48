"""The video files of one case, as one sequence of numbered frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from av.codec.hwaccel import HWAccel

from ml.errors import BadInput
from ml.video.decode import DecodedFrame, decode
from ml.video.index import Index, build_index
from ml.video.limits import MAX_PARTS
from ml.video.probe import check_duration, check_frame_count, probe
from ml.video.source import Part


@dataclass(frozen=True)
class Recording:
    parts: Sequence[Part]
    indexes: Sequence[Index]

    @cached_property
    def first_frames(self) -> list[int]:
        """The number of each part's first frame, followed by the total frame count."""
        return list(accumulate((len(index.times) for index in self.indexes), initial=0))

    @cached_property
    def starts_s(self) -> list[float]:
        """The start time of each part, followed by the total duration."""
        return list(accumulate((index.duration_s for index in self.indexes), initial=0.0))

    @cached_property
    def times(self) -> np.ndarray:
        """The time of every frame, in seconds from the start of the first part."""
        return np.concatenate([index.times + self.starts_s[n] for n, index in enumerate(self.indexes)]).round(6)

    @property
    def duration_s(self) -> float:
        return round(self.starts_s[-1], 6)

    @property
    def key_frames(self) -> np.ndarray:
        """The numbers of the key frames, where decoding can start."""
        keys = (index.numbers[index.entries["packet"]] + self.first_frames[n] for n, index in enumerate(self.indexes))
        return np.unique(np.concatenate([self.first_frames[:-1], *keys]))

    def frames(self, wanted: np.ndarray, threads: int = 1, hardware: HWAccel | None = None) -> Iterator[DecodedFrame]:
        """Yield the frames with the increasing numbers in `wanted`, skipping any that cannot be decoded."""
        by_part = np.split(wanted, np.searchsorted(wanted, self.first_frames[1:-1]))
        for part, index, first, numbers in zip(self.parts, self.indexes, self.first_frames, by_part, strict=False):
            if len(numbers):
                for decoded in decode(part, index, numbers - first, threads, hardware):
                    yield decoded._replace(number=decoded.number + first)


def check_parts(parts: Sequence[Part]) -> None:
    """Raise BadInput if a case's files are unreadable or over a limit. It is quick: it only probes each file."""
    if len(parts) > MAX_PARTS:
        raise BadInput(f"{parts[MAX_PARTS].name}: a case may have at most {MAX_PARTS} files")
    seconds = 0.0
    for part in parts:
        seconds += probe(part).duration_s or 0
        check_duration(part, seconds)


def read_recording(parts: Sequence[Part]) -> Recording:
    """Index the frames of all files of a case. Raise BadInput if together they exceed a limit."""
    indexes, seconds, frames = [], 0.0, 0
    for part in parts:
        indexes.append(index := build_index(part))
        seconds, frames = seconds + index.duration_s, frames + len(index.times)
        check_duration(part, seconds)
        check_frame_count(part, frames)
    return Recording(parts, indexes)
