"""A file-like view of chosen byte ranges."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import BinaryIO

Span = tuple[int, int] | bytes  # an offset and a length in the file, or bytes to insert


class SpanReader:
    """Reads spans of a file as one stream. It has no name, so FFmpeg detects the format from the content."""

    def __init__(self, file: BinaryIO, spans: Sequence[Span]) -> None:
        self._file, self._spans, self._position = file, spans, 0
        lengths = (len(span) if isinstance(span, bytes) else span[1] for span in spans)
        self._starts = list(accumulate(lengths, initial=0))

    def read(self, size: int) -> bytes:
        number = bisect_right(self._starts, self._position) - 1
        if number == len(self._spans):
            return b""
        span, into = self._spans[number], self._position - self._starts[number]
        if isinstance(span, bytes):
            content = span[into : into + size]
        else:
            self._file.seek(span[0] + into)
            content = self._file.read(min(size, span[1] - into))
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._starts[-1]}[whence]
        if target < 0:
            return -1  # as FFmpeg expects of a failed seek
        self._position = target
        return target

    def tell(self) -> int:
        return self._position
