"""The storage backend for a data folder that the site and its workers share."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from django.core.files.move import file_move_safe

from ml.files import staged


class StoredFile(NamedTuple):
    path: Path
    size: int
    modified: datetime
    version: str  # changes whenever the content changes


class Folder:
    def move_in(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        file_move_safe(str(source), str(target), allow_overwrite=True)
        self.put(target)

    def put(self, path: Path) -> None:
        with path.open("rb+") as file:  # flush, so that a power cut cannot leave a row without its file
            os.fsync(file.fileno())

    def write(self, target: Path, content: bytes) -> None:
        if not content:  # an empty file needs no temporary folder, and so no disk space
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            return
        with staged(target.parent) as scratch:
            (scratch / target.name).write_bytes(content)
            self.put(scratch / target.name)

    def fetch(self, path: Path) -> Path:
        """Return the path, since the file is already local. Raises FileNotFoundError if it is missing."""
        path.stat()
        return path

    def stat(self, path: Path) -> StoredFile:
        info = path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise FileNotFoundError(path)
        modified = datetime.fromtimestamp(info.st_mtime, UTC)
        return StoredFile(path, info.st_size, modified, f"{info.st_mtime_ns:x}-{info.st_size:x}")

    def open(self, file: StoredFile) -> BinaryIO:
        stream = file.path.open("rb")
        if self.stat(file.path).version != file.version:
            stream.close()
            raise FileNotFoundError(file.path)
        return stream

    def read(self, path: Path) -> bytes:
        return path.read_bytes()

    def walk(self, folder: Path) -> Iterator[StoredFile]:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError):
                    yield self.stat(Path(parent, name))

    def remove(self, path: Path) -> None:
        if not path.is_dir():
            path.unlink(missing_ok=True)
            return
        shutil.rmtree(path, ignore_errors=True)  # one locked file must not keep the others
        with suppress(FileNotFoundError):
            shutil.rmtree(path)  # raises the error for any file that remains
