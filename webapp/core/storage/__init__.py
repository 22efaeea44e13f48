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
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote, unquote
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.utils import timezone

from webapp.core.signals import collect, find_file_owner
from webapp.core.storage.copies import evict as drop_copies
from webapp.core.storage.folder import Folder, StoredFile

if TYPE_CHECKING:
    from webapp.core.storage.bucket import Bucket

MARKERS = "pending"  # holds markers: empty files that record work in progress, and that a killed process leaves behind
PATH_MARKERS = "folders"  # the markers of paths whose row is being saved or deleted
MAX_PENDING_AGE = timedelta(days=1)  # the longest that storing an upload and saving its row may take

log = logging.getLogger(__name__)


class StorageError(OSError):
    """The store does not respond, or refuses the request. The file may or may not exist."""


def get_backend() -> "Folder | Bucket":
    """Return the storage backend. Both raise FileNotFoundError for a missing file, and ENOSPC when they are full."""
    return _bucket() if settings.S3_URL else Folder()


def move_in(source: Path, target: Path) -> None:
    """Move a local file into the store."""
    get_backend().move_in(source, target)


def put(path: Path) -> None:
    """Store a local file that was written directly at its storage path."""
    get_backend().put(path)


def write(target: Path, content: bytes) -> None:
    get_backend().write(target, content)


def fetch(path: Path) -> Path:
    """Make a file or folder readable at its local path, until the job ends or, in a request, for some minutes."""
    return get_backend().fetch(path)


def read(path: Path) -> bytes:
    return get_backend().read(path)


def open_file(path: Path) -> BinaryIO:
    """Open a stored file for seekable reading, without downloading all of it."""
    return get_backend().open(get_backend().stat(path))


def size(path: Path) -> int:
    return get_backend().stat(path).size


def exists(path: Path) -> bool:
    """Return whether a file, not a folder, is stored at the path."""
    try:
        return bool(get_backend().stat(path))
    except FileNotFoundError:
        return False


def walk(folder: Path) -> Iterator[StoredFile]:
    """Yield the files in a folder and its subfolders, in no particular order."""
    return get_backend().walk(folder)


def remove(path: Path) -> None:
    """Remove a file or folder, if it exists, with all its versions. Raises OSError if anything remains."""
    get_backend().remove(path)


@contextmanager
def store_with_row(path: Path) -> Iterator[None]:
    """Wrap a block that stores files at `path` and saves their row. The files are removed unless the row is saved."""
    write(marker := _marker_path("new", path), b"")
    try:
        yield
    except BaseException:
        with suppress(Exception):  # a commit may succeed although its reply is lost, so ask the database
            if _has_no_row(path) or transaction.get_connection().in_atomic_block:
                _clear_marker(marker, path)
        raise
    transaction.on_commit(partial(_clear_marker, marker))


def remove_with_row(instance: Any, **kwargs: Any) -> None:
    """Remove a deleted row's `folder`, or else the file at its `path`. A `post_delete` receiver."""
    remove_on_commit(getattr(instance, "folder", None) or instance.path)


def remove_outputs(job: Any, names: Collection[str]) -> None:
    """Remove files of a finished job, and their names from its `outputs`. The caller must lock the job's row."""
    job.outputs = [name for name in job.outputs if name not in names]
    job.save(update_fields=["outputs"])
    for name in names:
        remove_on_commit(job.out_folder / name)


def remove_on_commit(path: Path) -> None:
    """Remove a path after the commit that deletes its row or its entry in a job's `outputs`. `sweep` retries."""
    try:
        write(marker := _marker_path("deleted", path), b"")
    except OSError as error:
        if error.errno != errno.ENOSPC:  # deleting must work on a full disk
            raise
    transaction.on_commit(partial(_clear_marker, marker, path))


def sweep(max_age: timedelta = MAX_PENDING_AGE) -> None:
    """Finish the cleanup that a killed process or a failed removal left undone. Removes only paths with a marker."""
    cutoff = timezone.now() - max_age
    for marker, event, folder in _list_markers():
        stale = marker.modified < cutoff
        if (stale or event == "deleted") and _has_no_row(folder):
            _clear_marker(marker.path, folder)
        elif stale:
            _clear_marker(marker.path)
    if settings.S3_URL:
        drop_copies(_has_no_row)
        _bucket().abort_uploads(cutoff)


def remove_old_versions(folder: Path | None = None) -> None:
    """Delete a versioned bucket's old versions of replaced and deleted files, in one folder or in all."""
    if settings.S3_URL:
        _bucket().remove_old_versions(folder or settings.FILES_DIR)


def remove_old_versions_on_commit(folder: Path) -> None:
    """Delete a folder's old versions after the commit. A failure is only logged, as a daily task covers all folders."""
    transaction.on_commit(lambda: remove_old_versions(folder), robust=True)  # Django cannot log a `partial`


def list_pending_paths() -> set[Path]:
    """Return the paths whose row is being saved or deleted, which `sweep` will clean up if necessary."""
    return {folder for _, _, folder in _list_markers()}


def _list_markers() -> Iterator[tuple[StoredFile, str, Path]]:
    for marker in list(walk(settings.FILES_DIR / MARKERS / PATH_MARKERS)):
        event, _, name = marker.path.name.partition("-")
        yield marker, event, settings.FILES_DIR / unquote(name)


def _marker_path(event: str, folder: Path) -> Path:
    name = quote(folder.relative_to(settings.FILES_DIR).as_posix(), safe="")
    return settings.FILES_DIR / MARKERS / PATH_MARKERS / f"{event}-{name}"


def _clear_marker(marker: Path, unwanted: Path | None = None) -> None:
    """Remove the `unwanted` path, if any, and then its marker. After a failure, the marker stays for `sweep`."""
    try:
        if unwanted:
            remove(unwanted)
        remove(marker)
    except OSError as error:
        log.warning("Files will be cleaned up later: %s", error.strerror or error)


def _bucket() -> "Bucket":
    from webapp.core.storage.bucket import Bucket  # only the cluster extra installs boto3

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
