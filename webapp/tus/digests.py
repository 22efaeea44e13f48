"""Each upload's SHA-256 so far, so that the last byte of 20 GB is answered as quickly as the first.

A hash in progress cannot be stored. A process that lacks one, as after a restart, catches up from the file.
"""

import hashlib
from collections.abc import Container
from typing import IO, Any
from uuid import UUID

from webapp.tus.models import Upload

READ_BYTES = 2**20

_so_far: dict[UUID, tuple[int, Any]] = {}


def extend(upload: Upload, file: IO[bytes], block: bytes | bytearray) -> Any:
    """The hash of the upload up to its offset, and of `block` after that."""
    hashed, digest = _so_far.get(upload.pk, (0, None))
    if digest is None or hashed > upload.offset:
        hashed, digest = 0, hashlib.sha256()
    digest = digest.copy()  # another request may be using it
    file.seek(hashed)
    for start in range(hashed, upload.offset, READ_BYTES):
        digest.update(file.read(min(READ_BYTES, upload.offset - start)))
    remember(upload, digest.copy())  # the sender may have tired of waiting, and will ask again
    digest.update(block)
    return digest


def remember(upload: Upload, digest: Any) -> None:
    _so_far[upload.pk] = upload.offset, digest


def keep_only(ids: Container[UUID]) -> None:
    for pk in list(_so_far):
        if pk not in ids:
            del _so_far[pk]
