"""Waits while the database restarts."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from django import db
from django.conf import settings

from webapp import storage
from webapp.stores import Unreachable

Result = TypeVar("Result")
DATABASE_AWAY = (db.OperationalError, db.InterfaceError)
OUTAGES = (*DATABASE_AWAY, Unreachable)
AGAIN_AFTER_S = 1
PATIENCE_S = 600

log = logging.getLogger(__name__)


def patiently(step: Callable[[], Result]) -> Result:
    """For a step that may be done twice: its answer may have been lost after it took effect."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return step()
        except DATABASE_AWAY:
            db.connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(AGAIN_AFTER_S)


def store_answers() -> bool:
    """A worker takes no job while it does not, or each would use up its attempts."""
    try:
        next(storage.walk(settings.FILES_DIR / storage.NOTES), None)
    except Unreachable as error:
        log.warning("%s", error.args[0])
        return False
    return True
