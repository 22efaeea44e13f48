"""Housekeeping that the site and every worker do now and then. An app adds to it in a `chores` module of its own.

Each machine does each chore, as it may have files of its own, so a chore must bear being done twice at once.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django import db
from django.utils.module_loading import autodiscover_modules

Chore = Callable[[], object]
LOOK_EVERY_S = 5

log = logging.getLogger(__name__)
_periods: dict[Chore, timedelta] = {}


def every(**period: float) -> Callable[[Chore], Chore]:
    """Makes a function a chore, as in `@every(minutes=10)`. It is first done at the start."""

    def add(chore: Chore) -> Chore:
        _periods[chore] = timedelta(**period)
        return chore

    return add


def start(stopping: threading.Event) -> threading.Thread:
    # Not on the new thread: cv2 changes sys.path while it is imported, and a process spawned just then would keep that.
    autodiscover_modules("chores")
    (thread := threading.Thread(target=_keep_doing, args=(stopping,), daemon=True)).start()
    return thread


def _keep_doing(stopping: threading.Event) -> None:
    due = dict.fromkeys(_periods, 0.0)
    while not stopping.is_set():
        for chore, period in _periods.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + period.total_seconds()
                try:
                    chore()
                except Exception as error:  # one chore's fault must not end the others
                    log.warning("The chore %s failed: %s", chore.__name__, type(error).__name__)
        db.connection.close()
        stopping.wait(LOOK_EVERY_S)
