"""With files on S3, keeps a work folder in step with the bucket: so any worker can resume a job, or help with it.

A job's files belong together, and S3 has no rename. So each attempt uploads the folder as it stood at one moment, and
then a manifest of it. Others take only what a manifest lists, and a folder that is new to them appears all at once.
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

from webapp import storage

MANIFESTS = ".manifests"
EVERY_S = 2
MOST_LOOKS = 10

log = logging.getLogger(__name__)


@contextmanager
def mirrored(folder: Path, writer: str, wanted: Callable[[str], bool], *, shared: bool) -> Iterator[None]:
    """Once the work has succeeded, only a folder that is `shared` with another job is of any more use."""
    if not settings.S3_URL:
        yield
        return
    mirror, succeeded = Mirror(folder, writer, wanted), False
    mirror.pull(replace=True)
    (thread := threading.Thread(target=mirror.keep_up, daemon=True)).start()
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
    def __init__(self, folder: Path, writer: str, wanted: Callable[[str], bool]) -> None:
        self.ended = threading.Event()
        self._folder, self._manifest, self._wanted = folder, folder / MANIFESTS / writer, wanted
        self._turn = threading.Lock()
        self._stored: dict[str, tuple[int, int]] = {}  # the state of each file when it last agreed with the bucket
        self._sent: set[str] = set()
        self._unlisted = False
        self._taken: set[str] = set()  # the versions of others' manifests

    def keep_up(self) -> None:
        while not self.ended.wait(EVERY_S):
            try:
                self.push()
                self.pull()
            except OSError as error:  # the work goes on while the store is away
                log.warning("Checkpoints are not being stored: %s", error)

    def push(self) -> None:
        with self._turn:
            for name in sorted(self._snapshot()):
                with suppress(FileNotFoundError):  # it was removed meanwhile
                    if (state := self._state(name)) != self._stored.get(name):
                        storage.put(self._folder / name)
                        self._stored[name], self._unlisted = state, self._unlisted or name not in self._sent
                        self._sent.add(name)
            if self._unlisted:
                storage.write(self._manifest, json.dumps(sorted(self._sent)).encode())
                self._unlisted = False

    def pull(self, replace: bool = False) -> None:
        """With `replace`, also those files that lie here already, which an earlier attempt may have left."""
        with self._turn:
            for manifest in list(storage.walk(self._manifest.parent)):
                if manifest.path != self._manifest and manifest.version not in self._taken:
                    with suppress(FileNotFoundError):  # the job has ended, and its folder is being removed
                        listed = filter(self._wanted, json.loads(storage.read(manifest.path)))
                        new = [name for name in listed if name not in self._stored]
                        self._take([name for name in new if replace or not (self._folder / name).exists()])
                    self._taken.add(manifest.version)

    def _take(self, names: list[str]) -> None:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self._folder) as scratch:
            for name in names:
                (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                with storage.reader(self._folder / name) as source, copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
            _move_into(Path(scratch), self._folder)
        self._stored |= {name: self._state(name) for name in names}

    def _snapshot(self) -> set[str]:
        """Two looks that agree show one moment. A folder that never keeps still waits for the next round."""
        before = self._look()
        for _ in range(MOST_LOOKS):
            if (now := self._look()) == before:
                return now
            before = now
        return set()

    def _look(self) -> set[str]:
        """A name that begins with a dot is scratch."""
        names: set[str] = set()
        for parent, folders, files in os.walk(self._folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            within = Path(parent).relative_to(self._folder)
            names.update((within / name).as_posix() for name in files if not name.startswith("."))
        return names

    def _state(self, name: str) -> tuple[int, int]:
        facts = (self._folder / name).stat()
        return facts.st_mtime_ns, facts.st_size


def _move_into(source: Path, target: Path) -> None:
    for path in source.iterdir():
        if path.is_dir() and (target / path.name).exists():
            _move_into(path, target / path.name)
        else:
            path.replace(target / path.name)
