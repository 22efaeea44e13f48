"""Syncs a job's work folder with the S3 bucket, so that any worker can resume the job or assist it.

A job's files belong together, and S3 has no rename. So each attempt uploads a snapshot of the folder, and then a
manifest of it. Other workers download only what a manifest lists, and a new subfolder appears on them all at once.
"""

import json
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from webapp.core import storage

MANIFESTS = ".manifests"
SYNC_INTERVAL_S = 2
MAX_LISTINGS = 10

log = logging.getLogger(__name__)


@contextmanager
def sync_folder(folder: Path, writer: str, wanted: Callable[[str], bool], *, shared: bool) -> Iterator[None]:
    """Sync the folder during the block. After a success, push once more only if it is `shared` with another job."""
    if not settings.S3_URL:
        yield
        return
    mirror, succeeded = Mirror(folder, writer, wanted), False
    mirror.pull(replace=True)
    (thread := threading.Thread(target=mirror.sync_until_ended, daemon=True)).start()
    try:
        yield
        succeeded = True
    finally:
        mirror.ended.set()
        thread.join()
        if shared or not succeeded:
            with suppress(OSError):
                mirror.push()


class Mirror:
    """Uploads one attempt's work files, and downloads those of other attempts whose names are `wanted`."""

    def __init__(self, folder: Path, writer: str, wanted: Callable[[str], bool]) -> None:
        self.ended = threading.Event()
        self._folder, self._manifest, self._wanted = folder, folder / MANIFESTS / writer, wanted
        self._lock = threading.Lock()
        self._stored: dict[str, tuple[int, int]] = {}  # each file's mtime and size when it was last synced
        self._sent: set[str] = set()
        self._manifest_stale = False
        self._pulled: set[str] = set()  # the versions of other attempts' manifests

    def sync_until_ended(self) -> None:
        while not self.ended.wait(SYNC_INTERVAL_S):
            try:
                self.push()
                self.pull()
            except OSError as error:  # the job continues while S3 is down
                log.warning("Checkpoints are not being stored: %s", error)

    def push(self) -> None:
        """Upload the new and changed files, then the manifest."""
        with self._lock:
            for name in sorted(self._snapshot()):
                with suppress(FileNotFoundError):  # it was removed meanwhile
                    if (state := self._mtime_and_size(name)) != self._stored.get(name):
                        storage.put(self._folder / name)
                        self._stored[name], self._manifest_stale = state, self._manifest_stale or name not in self._sent
                        self._sent.add(name)
            if self._manifest_stale:
                storage.write(self._manifest, json.dumps(sorted(self._sent)).encode())
                self._manifest_stale = False

    def pull(self, replace: bool = False) -> None:
        """Download the files in other attempts' manifests. With `replace`, overwrite local files of the same name."""
        with self._lock:
            for manifest in list(storage.walk(self._manifest.parent)):
                if manifest.path != self._manifest and manifest.version not in self._pulled:
                    with suppress(FileNotFoundError):  # the job has ended, and its folder is being removed
                        listed = filter(self._wanted, json.loads(storage.read(manifest.path)))
                        new = [name for name in listed if name not in self._stored]
                        self._download([name for name in new if replace or not (self._folder / name).exists()])
                    self._pulled.add(manifest.version)

    def _download(self, names: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._folder) as scratch:
            for name in names:
                (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                with storage.open_file(self._folder / name) as source, copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
            _move_into(Path(scratch), self._folder)
        self._stored |= {name: self._mtime_and_size(name) for name in names}

    def _snapshot(self) -> set[str]:
        """Return the folder's file names once two listings agree, or no names if the folder keeps changing."""
        before = self._list_files()
        for _ in range(MAX_LISTINGS):
            if (now := self._list_files()) == before:
                return now
            before = now
        return set()

    def _list_files(self) -> set[str]:
        """Return the folder's file names. Skips temporary files and folders, whose names begin with a dot."""
        names: set[str] = set()
        for parent, folders, files in os.walk(self._folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            within = Path(parent).relative_to(self._folder)
            names.update((within / name).as_posix() for name in files if not name.startswith("."))
        return names

    def _mtime_and_size(self, name: str) -> tuple[int, int]:
        stat = (self._folder / name).stat()
        return stat.st_mtime_ns, stat.st_size


def _move_into(source: Path, target: Path) -> None:
    """Move a folder's contents into `target`, merging the subfolders that exist in both."""
    for path in source.iterdir():
        if path.is_dir() and (target / path.name).exists():
            _move_into(path, target / path.name)
        else:
            path.replace(target / path.name)
