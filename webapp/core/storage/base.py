"""The interface of a file store, which is a folder or an S3 bucket."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol


class Stored(NamedTuple):
    path: Path
    size: int
    modified: datetime
    version: str  # another whenever the content is


class Unreachable(OSError):
    """The store does not answer, or refuses. Nothing is known of the file."""


class Store(Protocol):
    """A file that is not there raises FileNotFoundError, and a store that is full the OSError of a full disk."""

    def keep(self, source: Path, target: Path) -> None: ...

    def put(self, path: Path) -> None: ...

    def write(self, target: Path, content: bytes) -> None: ...

    def fetch(self, path: Path) -> Path: ...

    def stat(self, path: Path) -> Stored: ...

    def open(self, file: Stored) -> BinaryIO: ...

    def read(self, path: Path) -> bytes: ...

    def walk(self, folder: Path) -> Iterator[Stored]: ...

    def remove(self, path: Path) -> None: ...
