"""The files of one case, as one run of numbered frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from av.codec.hwaccel import HWAccel

from ml.errors import BadInput
from ml.video.decode import Decoded, decode
from ml.video.index import Index, scan
from ml.video.limits import MOST_PARTS
from ml.video.probe import check_frames, check_length, probe
from ml.video.source import Part


@dataclass(frozen=True)
class Recording:
    parts: Sequence[Part]
    indexes: Sequence[Index]

    @cached_property
    def first_frames(self) -> list[int]:
        """The number of each part's first frame, then the count of all."""
        return list(accumulate((len(index.times) for index in self.indexes), initial=0))

    @cached_property
    def starts_s(self) -> list[float]:
        """The time of each part's first frame, then the length of all."""
        return list(accumulate((index.duration_s for index in self.indexes), initial=0.0))

    @cached_property
    def times(self) -> np.ndarray:
        return np.concatenate([index.times + self.starts_s[n] for n, index in enumerate(self.indexes)]).round(6)

    @property
    def duration_s(self) -> float:
        return round(self.starts_s[-1], 6)

    @property
    def key_frames(self) -> np.ndarray:
        """The numbers of the frames that are cheap to reach."""
        keys = (index.numbers[index.entries["packet"]] + self.first_frames[n] for n, index in enumerate(self.indexes))
        return np.unique(np.concatenate([self.first_frames[:-1], *keys]))

    def frames(self, wanted: np.ndarray, threads: int = 1, hardware: HWAccel | None = None) -> Iterator[Decoded]:
        """Yields those of the frames, given by rising numbers, that can be decoded."""
        shares = np.split(wanted, np.searchsorted(wanted, self.first_frames[1:-1]))
        for part, index, first, share in zip(self.parts, self.indexes, self.first_frames, shares, strict=False):
            if len(share):
                for decoded in decode(part, index, share - first, threads, hardware):
                    yield decoded._replace(number=decoded.number + first)


def check_parts(parts: Sequence[Part]) -> None:
    """Refuses at once, from the headers, a case that cannot be read or is past a limit."""
    if len(parts) > MOST_PARTS:
        raise BadInput(f"{parts[MOST_PARTS].name}: a case may have at most {MOST_PARTS} files")
    seconds = 0.0
    for part in parts:
        seconds += probe(part).duration_s or 0
        check_length(part, seconds)


def read_recording(parts: Sequence[Part]) -> Recording:
    indexes, seconds, frames = [], 0.0, 0
    for part in parts:
        indexes.append(index := scan(part))
        seconds, frames = seconds + index.duration_s, frames + len(index.times)
        check_length(part, seconds)
        check_frames(part, frames)
    return Recording(parts, indexes)
