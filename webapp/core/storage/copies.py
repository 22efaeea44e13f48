"""With files on S3, this machine's copies of them, and all that it made from those.

They come and go by their owner's folder, such as `cases/ID`, whose stamp says when it was last used.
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

_held: list[set[Path]] = []


def use(path: Path) -> None:
    stamp = settings.FILES_DIR.joinpath(*path.relative_to(settings.FILES_DIR).parts[:2], STAMP)
    with _lock():
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    for stamps in _held:
        stamps.add(stamp)


@contextmanager
def held() -> Iterator[None]:
    """For a job, which may read for days: all that this process uses within the block stays until it ends."""
    stamps: set[Path] = set()
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(UNUSED_S / 10):
            for stamp in stamps.copy():
                with suppress(OSError):  # its owner was deleted
                    stamp.touch()

    _held.append(stamps)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _held.pop()


def drop(deleted: Callable[[Path], bool]) -> None:
    """Removes those that nothing has used for a while, and those whose owner has been deleted."""
    trash = settings.FILES_DIR / TRASH
    for stamp in list(settings.FILES_DIR.glob(f"[!.]*/*/{STAMP}")):
        gone = deleted(stamp.parent)
        with _lock(), suppress(FileNotFoundError):
            if gone or time.time() - stamp.stat().st_mtime > UNUSED_S:
                trash.mkdir(exist_ok=True)
                stamp.parent.rename(trash / uuid4().hex)  # or a kill could leave half a dataset, to be taken for whole
    for folder in trash.glob("*"):
        shutil.rmtree(folder, ignore_errors=True)


def _lock() -> FileLock:
    return FileLock(settings.STATE_DIR / "copies.lock")
