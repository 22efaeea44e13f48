"""Safe opening of untrusted zip files."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BYTES_PER_ENTRY = 200  # in the central directory, with a long name
MIN_READ_LIMIT = 2**20


class TooManyFiles(zipfile.BadZipFile):
    pass


@contextmanager
def open_zip(path: Path, max_files: int) -> Iterator[zipfile.ZipFile]:
    """Open a zip, or raise TooManyFiles if it has more than `max_files` entries.

    zipfile loads the whole central directory, at ten times its size, before the entries can be counted. The size of
    that read is therefore limited too.
    """

    class BoundedReader(io.BufferedReader):
        def read(self, size: int | None = -1) -> bytes:
            if is_listing and (size or 0) > max(MIN_READ_LIMIT, max_files * BYTES_PER_ENTRY):
                raise TooManyFiles
            return super().read(size)

    is_listing = True
    with BoundedReader(io.FileIO(path)) as file, zipfile.ZipFile(file) as archive:
        is_listing = False
        if len(archive.infolist()) > max_files:
            raise TooManyFiles
        yield archive
