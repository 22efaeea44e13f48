"""Starting an upload, adding to it, and handing its file on."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import APIException

from webapp.accounts.models import User
from webapp.core.errors import Conflict
from webapp.tus import digests, room
from webapp.tus.models import Upload, folder

PIECE_BYTES = 2**16
BLOCK_BYTES, BLOCK_S = 2**23, 2  # the most that is held in memory, and so the most that a kill loses


class Damaged(APIException):
    status_code = 460
    default_detail = "The file that arrived does not have the stated SHA-256, so it was dropped. Send it again."


def start(user: User, size: int, total: int = 0, **about: str) -> Upload:
    """Create an upload, if the disk has room for it and for the `total` of the files that it is sent with."""
    room.require(max(size, total))
    upload = Upload.objects.create(team=user.team, created_by=user, size=size, **about)
    if not size:
        _store(upload, b"")
    return upload


def append(upload: Upload, offset: int, stream: IO[bytes]) -> None:
    """Keeps all that arrives. It takes over from an earlier request, whose connection may hang for hours."""
    upload.writer = uuid4()
    if offset != upload.offset or not Upload.objects.filter(pk=upload.pk, offset=offset).update(writer=upload.writer):
        raise Conflict("The upload is not at this offset. Ask for its offset with HEAD, and go on from there.")
    for block in _blocks(stream):
        _store(upload, block)
        if not upload.is_whole:
            room.require_rest(upload)  # one request may run for hours


@contextmanager
def lent(upload: Upload) -> Iterator[Path]:
    """A second name for its file, to move away: if what takes it fails or is killed, the upload is still whole."""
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


def use_up(uploads: Sequence[Upload]) -> None:
    """Call it in the transaction that saves what was made of them, so that a request sent twice makes one."""
    if len(Upload.objects.select_for_update().filter(pk__in=[upload.pk for upload in uploads])) < len(uploads):
        raise Conflict("Another request has used or deleted this upload.")
    for upload in uploads:
        upload.delete()


def _blocks(stream: IO[bytes]) -> Iterator[bytearray]:
    block, began = bytearray(), time.monotonic()
    with suppress(OSError):  # the connection was lost
        while piece := stream.read(PIECE_BYTES):
            block += piece
            if len(block) >= BLOCK_BYTES or time.monotonic() - began >= BLOCK_S:
                yield block
                block, began = bytearray(), time.monotonic()
    if block:
        yield block


def _store(upload: Upload, block: bytes | bytearray) -> None:
    """The row follows the disk, so its offset never promises a byte that a power cut could take back."""
    folder().mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _as_its_writer(upload):
            upload.path.touch()
            file = stack.enter_context(upload.path.open("rb+"))
            file.seek(upload.offset)
            file.write(block)
            file.flush()
        os.fsync(file.fileno())
        digest = digests.extend(upload, file, block)
    upload.offset, upload.written_at = upload.offset + len(block), timezone.now()
    if upload.is_whole:
        if upload.sha256 not in ("", digest.hexdigest()):
            with _as_its_writer(upload):
                upload.delete()
            raise Damaged
        upload.sha256 = digest.hexdigest()
    with _as_its_writer(upload):
        upload.save(update_fields=["offset", "written_at", "sha256"])
    digests.remember(upload, digest)


@contextmanager
def _as_its_writer(upload: Upload) -> Iterator[None]:
    """Locks the row, so that nothing takes over or deletes the upload within the block."""
    with transaction.atomic():
        if not Upload.objects.select_for_update().filter(pk=upload.pk, writer=upload.writer):
            raise Conflict("A later request has taken over or deleted this upload.")
        yield
