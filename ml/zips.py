"""Opens a zip that nobody has vouched for."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BYTES_AN_ENTRY = 200  # in a zip's listing, with a long name
LEAST_READ = 2**20


class TooManyFiles(zipfile.BadZipFile):
    pass


@contextmanager
def open_zip(path: Path, most_files: int) -> Iterator[zipfile.ZipFile]:
    """zipfile takes in the whole listing, at ten times its size, before it can be counted. So that read is bounded."""

    class Bounded(io.BufferedReader):
        def read(self, size: int | None = -1) -> bytes:
            if is_listing and (size or 0) > max(LEAST_READ, most_files * BYTES_AN_ENTRY):
                raise TooManyFiles
            return super().read(size)

    is_listing = True
    with Bounded(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
        is_listing = False
        if len(archive.infolist()) > most_files:
            raise TooManyFiles
        yield archive
