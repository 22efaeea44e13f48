"""Waiting out an outage of the database or the file storage."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django import db
from django.conf import settings

from webapp.core import storage
from webapp.core.storage import StorageError

Result = TypeVar("Result")
DATABASE_ERRORS = (db.OperationalError, db.InterfaceError)
OUTAGE_ERRORS = (*DATABASE_ERRORS, StorageError)
RETRY_INTERVAL_S = 1
RETRY_TIMEOUT_S = 600

log = logging.getLogger(__name__)


def retry_database(step: Callable[[], Result]) -> Result:
    """Call `step` until the database answers. It must be idempotent, as a reply can be lost after a commit."""
    deadline = time.monotonic() + RETRY_TIMEOUT_S
    while True:
        try:
            return step()
        except DATABASE_ERRORS:
            db.connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_INTERVAL_S)


def is_storage_reachable() -> bool:
    """Return whether the file storage answers. A job claimed while it does not would use up its attempts."""
    try:
        next(storage.walk(settings.FILES_DIR / storage.MARKERS), None)
    except StorageError as error:
        log.warning("%s", error.args[0])
        return False
    return True
