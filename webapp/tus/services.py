"""Starts uploads, appends to them, and passes finished files on."""

import hashlib
import os
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import APIException

from webapp.accounts.models import User
from webapp.core.errors import Conflict
from webapp.tus import disk_space
from webapp.tus.models import Upload, get_uploads_folder

READ_BYTES = 2**16
BLOCK_BYTES, BLOCK_S = 2**23, 2  # the most that is buffered in memory, and so the most that a kill loses
HASH_READ_BYTES = 2**20

# Uploads are hashed as they arrive, so that the last chunk of a large file is answered as quickly as the first.
# A hash in progress cannot be stored. A process that lacks one, as after a restart, recomputes it from the file.
_digests: dict[UUID, tuple[int, Any]] = {}


class ChecksumMismatch(APIException):
    status_code = 460
    default_detail = "The file that arrived does not have the stated SHA-256, so it was dropped. Send it again."


def start_upload(user: User, size: int, total: int = 0, **metadata: str) -> Upload:
    """Create an upload, if the disk has room for it and for the `total` of the files that it is sent with."""
    disk_space.require(max(size, total))
    upload = Upload.objects.create(team=user.team, created_by=user, size=size, **metadata)
    if not size:
        _write_block(upload, b"")
    return upload


def append(upload: Upload, offset: int, stream: IO[bytes]) -> None:
    """Append a stream to an upload. Takes over from any earlier request, whose connection may hang for hours."""
    upload.writer = uuid4()
    if offset != upload.offset or not Upload.objects.filter(pk=upload.pk, offset=offset).update(writer=upload.writer):
        raise Conflict("The upload is not at this offset. Ask for its offset with HEAD, and go on from there.")
    for block in _read_blocks(stream):
        _write_block(upload, block)
        if not upload.is_complete:
            disk_space.require_remaining(upload)  # one request may run for hours


@contextmanager
def link_file(upload: Upload) -> Iterator[Path]:
    """Yield a hard link to the upload's file, which the caller may move. A failure then leaves the upload intact."""
    link = upload.path.with_suffix(f".{uuid4().hex}")
    try:
        link.hardlink_to(upload.path)
    except OSError:  # exFAT and some network shares have no links
        link = upload.path
    try:
        yield link
    finally:
        if link != upload.path:
            link.unlink(missing_ok=True)


def consume_uploads(uploads: Sequence[Upload]) -> None:
    """Delete used uploads. Call this in the transaction that saves the result, so that a repeated request fails."""
    if len(Upload.objects.select_for_update().filter(pk__in=[upload.pk for upload in uploads])) < len(uploads):
        raise Conflict("Another request has used or deleted this upload.")
    for upload in uploads:
        upload.delete()


def _read_blocks(stream: IO[bytes]) -> Iterator[bytearray]:
    block, started = bytearray(), time.monotonic()
    with suppress(OSError):  # the connection was lost
        while chunk := stream.read(READ_BYTES):
            block += chunk
            if len(block) >= BLOCK_BYTES or time.monotonic() - started >= BLOCK_S:
                yield block
                block, started = bytearray(), time.monotonic()
    if block:
        yield block


def _write_block(upload: Upload, block: bytes | bytearray) -> None:
    """Write a block to disk and then save the new offset, so that a power cut never loses acknowledged bytes."""
    get_uploads_folder().mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _lock_as_writer(upload):
            upload.path.touch()
            file = stack.enter_context(upload.path.open("rb+"))
            file.seek(upload.offset)
            file.write(block)
            file.flush()
        os.fsync(file.fileno())
        digest = _extend_digest(upload, file, block)
    upload.offset, upload.written_at = upload.offset + len(block), timezone.now()
    if upload.is_complete:
        if upload.sha256 not in ("", digest.hexdigest()):
            with _lock_as_writer(upload):
                upload.delete()
            raise ChecksumMismatch
        upload.sha256 = digest.hexdigest()
    with _lock_as_writer(upload):
        upload.save(update_fields=["offset", "written_at", "sha256"])
    _remember_digest(upload, digest)


@contextmanager
def _lock_as_writer(upload: Upload) -> Iterator[None]:
    """Lock the upload's row for the block. Raises Conflict if another request has taken over or deleted it."""
    with transaction.atomic():
        if not Upload.objects.select_for_update().filter(pk=upload.pk, writer=upload.writer):
            raise Conflict("A later request has taken over or deleted this upload.")
        yield


def _extend_digest(upload: Upload, file: IO[bytes], block: bytes | bytearray) -> Any:
    """Return the SHA-256 state for the upload's bytes up to its offset, followed by `block`."""
    hashed, digest = _digests.get(upload.pk, (0, None))
    if digest is None or hashed > upload.offset:
        hashed, digest = 0, hashlib.sha256()
    digest = digest.copy()  # another request may be using it
    file.seek(hashed)
    for start in range(hashed, upload.offset, HASH_READ_BYTES):
        digest.update(file.read(min(HASH_READ_BYTES, upload.offset - start)))
    _remember_digest(upload, digest.copy())  # the client may time out meanwhile, and retry
    digest.update(block)
    return digest


def _remember_digest(upload: Upload, digest: Any) -> None:
    _digests[upload.pk] = upload.offset, digest


def prune_digests(ids: Container[UUID]) -> None:
    """Forget the hashes of all uploads except `ids`."""
    for pk in list(_digests):
        if pk not in ids:
            del _digests[pk]
