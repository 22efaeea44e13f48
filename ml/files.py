"""Atomic writes, scratch and checkpoint folders, untrusted zips, and detection of hidden and system files."""

import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from ml.errors import BadInput

BYTES_PER_ENTRY = 200  # in the central directory, with a long name
MIN_READ_LIMIT = 2**20

PARTIAL, UNFINISHED, LOCK = ".partial-", ".unfinished", ".lock"
SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}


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


def is_clutter(name: str) -> bool:
    """Return whether a name is that of a hidden or system file, such as the ._NAME files that macOS writes."""
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds.

    Files with the same names are replaced, each atomically. Other files in `folder` stay.
    """
    with scratch_in(folder) as scratch:
        yield scratch
        for path in sorted(scratch.rglob("*")):
            target = folder / path.relative_to(scratch)
            if path.is_dir():
                target.mkdir(exist_ok=True)
            else:
                path.replace(target)


def flush(folder: Path) -> None:
    """Sync a folder's files to disk, so that a power cut cannot leave a checkpoint of empty files."""
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `folder`. It is removed after the block or, after a kill, by the next writer."""
    folder.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(folder)
    with (
        tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder, ignore_cleanup_errors=True) as home,
        FileLock(Path(home, "lock")),
    ):
        (scratch := Path(home, "files")).mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def exclusive(out: Path) -> Iterator[None]:
    """Refuse to start while another run writes into `out`. The lock ends with its process, so a crash leaves none."""
    is_new, lock = not out.exists(), FileLock(out / LOCK, blocking=False)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"{out}: another run is writing into this folder. Wait for it, or choose another one.") from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (out / LOCK).unlink(missing_ok=True)
            if is_new:
                out.rmdir()  # only if nothing was written


@contextmanager
def resumable(out: Path, work: Path | None) -> Iterator[Path]:
    """Yield the checkpoint folder: `work`, or a hidden folder in `out` that is kept only if the run can resume."""
    if work:
        yield work
        return
    with exclusive(out):
        try:
            yield out / UNFINISHED
        except BadInput:  # after other errors, such as Ctrl-C or a full disk, the same command can resume
            shutil.rmtree(out / UNFINISHED, ignore_errors=True)
            raise
        shutil.rmtree(out / UNFINISHED, ignore_errors=True)


@lru_cache  # a folder that is written file by file is listed only once
def _clear_abandoned(folder: Path) -> None:
    """Remove scratch folders of dead processes. One that has `files` but a free lock has lost its owner."""
    for scratch in list(folder.glob(f"{PARTIAL}*/files")):
        with suppress(OSError):  # includes the lock's Timeout
            with FileLock(scratch.with_name("lock"), blocking=False):
                pass
            shutil.rmtree(scratch.parent)
