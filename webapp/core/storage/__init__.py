"""The site's files, in a shared folder or on S3, kept consistent with the rows that own them.

A file is named by its path under `settings.FILES_DIR`, in a folder such as `cases/ID`. With S3 that path may not exist
on this machine: read the file with `read`, or call `fetch` before giving the path to a library.
"""

import errno
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from webapp.core.signals import collect, find_file_owner
from webapp.core.storage.base import Store, Stored
from webapp.core.storage.base import Unreachable as Unreachable
from webapp.core.storage.copies import drop as drop_copies
from webapp.core.storage.folder import Folder

NOTES = "pending"  # empty files that say what is under way, and that a kill leaves behind
FOLDERS = "folders"  # whose row is being saved or deleted
SLOWEST = timedelta(days=1)  # that storing an upload and saving its row may be

log = logging.getLogger(__name__)


def store() -> Store:
    return _bucket() if settings.S3_URL else Folder()


def keep(source: Path, target: Path) -> None:
    """Moves a file of this machine into the store."""
    store().keep(source, target)


def put(path: Path) -> None:
    """Stores a file that was written at its own path."""
    store().put(path)


def write(target: Path, content: bytes) -> None:
    store().write(target, content)


def fetch(path: Path) -> Path:
    """Makes a file, or all of a folder, readable at its path: until the job ends or, in a request, for some minutes."""
    return store().fetch(path)


def read(path: Path) -> bytes:
    return store().read(path)


def reader(path: Path) -> BinaryIO:
    """An open file that can seek, for a small part of a large one, or to stream it."""
    return store().open(store().stat(path))


def size(path: Path) -> int:
    return store().stat(path).size


def exists(path: Path) -> bool:
    """Whether it is a file."""
    try:
        return bool(store().stat(path))
    except FileNotFoundError:
        return False


def walk(folder: Path) -> Iterator[Stored]:
    """The files in it, at any depth, in no order."""
    return store().walk(folder)


def remove(path: Path) -> None:
    """Removes a file or a whole folder, if it is there, with all its versions. Raises OSError if anything stays."""
    store().remove(path)


@contextmanager
def keep_with_row(path: Path) -> Iterator[None]:
    """The block stores a row's folder or file, and saves the row. The first stays only if the second does."""
    write(note := _note("new", path), b"")
    try:
        yield
    except BaseException:
        with suppress(Exception):  # a commit whose answer was lost may have held, so only the database can say
            if _has_no_row(path) or transaction.get_connection().in_atomic_block:
                _finish(note, path)
        raise
    transaction.on_commit(partial(_finish, note))


def remove_with_row(instance: Any, **kwargs: Any) -> None:
    """A `post_delete` receiver for a model that has a `folder`, or else one file at its `path`."""
    remove_on_commit(getattr(instance, "folder", None) or instance.path)


def remove_outputs(job: Any, names: Collection[str]) -> None:
    """Takes files out of a finished job's `outputs`, and removes them. The caller holds the lock on the job's row."""
    job.outputs = [name for name in job.outputs if name not in names]
    job.save(update_fields=["outputs"])
    for name in names:
        remove_on_commit(job.out_folder / name)


def remove_on_commit(path: Path) -> None:
    """Removes a path whose row, or whose entry in a job's `outputs`, this transaction deletes. `sweep` retries."""
    try:
        write(note := _note("deleted", path), b"")
    except OSError as error:
        if error.errno != errno.ENOSPC:  # deleting is how room is made
            raise
    transaction.on_commit(partial(_finish, note, path))


def sweep(slowest: timedelta = SLOWEST) -> None:
    """Finishes what a killed process or a failed removal left. It never removes a folder for which there is no note."""
    long_ago = timezone.now() - slowest
    for note, event, folder in _notes():
        stale = note.modified < long_ago
        if (stale or event == "deleted") and _has_no_row(folder):
            _finish(note.path, folder)
        elif stale:
            _finish(note.path)
    if settings.S3_URL:
        drop_copies(_has_no_row)
        _bucket().abort_uploads(long_ago)


def remove_old_versions(folder: Path | None = None) -> None:
    """Deletes what a versioned bucket keeps of replaced and deleted files, in one folder or in all."""
    if settings.S3_URL:
        _bucket().remove_old_versions(folder or settings.FILES_DIR)


def remove_old_versions_on_commit(folder: Path) -> None:
    """A failure is only logged, as the daily run over all folders makes up for it."""
    transaction.on_commit(lambda: remove_old_versions(folder), robust=True)  # Django cannot log a `partial`


def unsettled() -> set[Path]:
    """The folders and files that have no row yet, or no longer, and that `sweep` will see to."""
    return {folder for _, _, folder in _notes()}


def _notes() -> Iterator[tuple[Stored, str, Path]]:
    for note in list(walk(settings.FILES_DIR / NOTES / FOLDERS)):
        event, _, name = note.path.name.partition("-")
        yield note, event, settings.FILES_DIR / unquote(name)


def _note(event: str, folder: Path) -> Path:
    name = quote(folder.relative_to(settings.FILES_DIR).as_posix(), safe="")
    return settings.FILES_DIR / NOTES / FOLDERS / f"{event}-{name}"


def _finish(note: Path, unwanted: Path | None = None) -> None:
    try:
        if unwanted:
            remove(unwanted)
        remove(note)
    except OSError as error:
        log.warning("Files will be tidied later: %s", error.strerror or error)


def _bucket() -> Any:
    from webapp.core.storage.bucket import Bucket  # boto3 comes with the cluster extra alone

    return Bucket(settings.S3_URL)


def _has_no_row(path: Path) -> bool:
    """Return whether the row that owned a stored path is gone. False for a path that no row could own."""
    parts = path.relative_to(settings.FILES_DIR).parts
    if has_row := collect(find_file_owner, parts=parts):
        return not any(has_row)
    for name in reversed(parts):  # all other folders are named by their row's id
        with suppress(ValueError):
            pk = UUID(name)
            owners = [model for model in apps.get_models() if isinstance(model._meta.pk, models.UUIDField)]
            return not any(model._base_manager.filter(pk=pk).exists() for model in owners)
    return False
