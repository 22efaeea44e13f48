"""The local cache of S3 files, and of files derived from them.

The unit of caching is a row's folder, such as `cases/ID`. A stamp file in it records when it was last used.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from filelock import FileLock

STAMP, TRASH = ".used", ".dropped"
UNUSED_S = 600

_pinned: list[set[Path]] = []


def mark_used(path: Path) -> None:
    """Record that the cached folder which contains `path` was used now."""
    stamp = settings.FILES_DIR.joinpath(*path.relative_to(settings.FILES_DIR).parts[:2], STAMP)
    with _lock():
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    for stamps in _pinned:
        stamps.add(stamp)


@contextmanager
def pin_used() -> Iterator[None]:
    """Keep every folder that this process uses in the cache until the block ends. A job may read for days."""
    stamps: set[Path] = set()
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(UNUSED_S / 10):
            for stamp in stamps.copy():
                with suppress(OSError):  # the row was deleted
                    stamp.touch()

    _pinned.append(stamps)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _pinned.pop()


def evict(is_deleted: Callable[[Path], bool]) -> None:
    """Remove the cached folders that were not used recently, or whose row is deleted."""
    trash = settings.FILES_DIR / TRASH
    for stamp in list(settings.FILES_DIR.glob(f"[!.]*/*/{STAMP}")):
        gone = is_deleted(stamp.parent)
        with _lock(), suppress(FileNotFoundError):
            if gone or time.time() - stamp.stat().st_mtime > UNUSED_S:
                trash.mkdir(exist_ok=True)
                stamp.parent.rename(trash / uuid4().hex)  # atomic, so that a kill cannot leave half a dataset
    for folder in trash.glob("*"):
        shutil.rmtree(folder, ignore_errors=True)


def _lock() -> FileLock:
    return FileLock(settings.STATE_DIR / "copies.lock")
