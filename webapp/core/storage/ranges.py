"""Reads an S3 object as a seekable file, with one request for each position that is read from.

s3fs is not used because it needs aiobotocore, which pins botocore to a few releases. smart_open would need a file
wrapper about as long as this one, to turn the errors of each read into the store's own errors.
"""

import io
import os
from collections.abc import Callable, Generator
from typing import Any


class RangeReader(io.RawIOBase):
    def __init__(self, size: int, chunks_from: Callable[[int], Generator[bytes, None, None]]) -> None:
        self._size, self._chunks_from, self._at = size, chunks_from, 0
        self._chunks: Generator[bytes, None, None] | None = None
        self._ahead = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        if at < 0:
            raise OSError("a seek to before the start")
        if at != self._at:
            self._hang_up()
            self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:  # S3 refuses a range that starts at the end
            return 0
        if not self._ahead:
            self._chunks = self._chunks or self._chunks_from(self._at)
            self._ahead = memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._ahead))
        buffer[:count], self._ahead = self._ahead[:count], self._ahead[count:]
        self._at += count
        return count

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks, self._ahead = None, memoryview(b"")
