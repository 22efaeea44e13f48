"""Keeps some disk space in files that are deleted once the disk is full.

SQLite needs room to open its database, and any database needs room to delete a row. Without a reserve, a full disk
would stop the site from starting, and stop the very deletions that make room.
"""

import os
import shutil
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from ml.files import staged

Handler = Callable[[HttpRequest], HttpResponse]

FILES, FILE_BYTES = 4, 2**22
MIN_FREE_BYTES = 2**20
REFILL_FREE_BYTES = 4 * FILES * FILE_BYTES
TOO_FULL_TO_DELETE = (
    "The server's disk was too full even to delete. Try again, with fewer things at once. "
    "If that fails too, an admin must free a few megabytes on the server."
)


def is_disk_full() -> bool:
    return _free_bytes() < MIN_FREE_BYTES


def refill() -> None:
    """Create the missing reserve files, if the disk has enough free space."""
    for path in _reserve_file_paths():
        if not path.exists() and _free_bytes() > REFILL_FREE_BYTES:
            with staged(path.parent) as scratch:
                (scratch / path.name).write_bytes(os.urandom(FILE_BYTES))  # zeros take no room on a compressed disk


def release(keep: int, free_bytes: int = MIN_FREE_BYTES) -> None:
    """Delete reserve files until `free_bytes` are free, but never the last `keep` of them."""
    for path in _reserve_file_paths()[keep:]:
        if _free_bytes() >= free_bytes:
            return
        path.unlink(missing_ok=True)


def release_when_full(get_response: Handler) -> Handler:
    """Free the reserve on a full disk (middleware). Half is kept for deletions, as freed space may refill."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method != "DELETE" and not request.path.endswith("/delete/"):
            release(keep=2)
            return get_response(request)
        release(keep=0, free_bytes=FILE_BYTES // 2)
        if (response := get_response(request)).status_code != HTTPStatus.INSUFFICIENT_STORAGE:
            return response
        release(keep=0, free_bytes=FILES * FILE_BYTES)
        return JsonResponse({"detail": TOO_FULL_TO_DELETE}, status=response.status_code)

    return middleware


def _reserve_file_paths() -> list[Path]:
    return [settings.STATE_DIR / f"reserve-{number}" for number in range(FILES)]


def _free_bytes() -> int:
    return shutil.disk_usage(settings.STATE_DIR).free
