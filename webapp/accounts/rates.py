"""Rate limits that all of a site's processes share.

The count is a database row. A process reserves a block of requests at a time, so that few requests cost a write.
DRF's own throttles need a shared cache, which a site without Redis lacks. On the database cache they would rewrite a
list of timestamps on every request, and not atomically.
"""

import math
import threading
import time
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.db.models import F
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from webapp.accounts.models import Allowance

BLOCKS = 100  # in one minute's allowance
SPENT = -1

_lock = threading.Lock()
_drawn: dict[int, dict[str, int]] = {}  # this minute → whose → how many requests this process may still answer


def seconds_to_wait(whose: str, per_minute: int) -> int:
    """Counts one request. 0 lets it pass, as does a limit of 0."""
    if not per_minute:
        return 0
    now = time.time()
    minute = int(now // 60)
    with _lock:
        if minute not in _drawn:
            _drawn.clear()
        held = _drawn.setdefault(minute, {})
        left = held.get(whose, 0)
        if left > 0:
            held[whose] = left - 1
            return 0
    block = max(1, per_minute // BLOCKS)
    granted = left != SPENT and _draw(whose, minute, block, per_minute)
    with _lock:
        left = max(0, held.get(whose, 0))  # other threads may have drawn meanwhile
        held[whose] = left + block - 1 if granted else left or SPENT
    return 0 if granted else math.ceil(60 - now % 60)


def _draw(whose: str, minute: int, block: int, limit: int) -> bool:
    row = Allowance.objects.filter(whose=whose, minute=minute, used__lt=limit)
    try:
        if row.update(used=F("used") + block):
            return True
        Allowance.objects.bulk_create([Allowance(whose=whose, minute=minute)], ignore_conflicts=True)
        return bool(row.update(used=F("used") + block))
    except DatabaseError:  # a full disk must not shut out those who would make room
        return True


class Throttle(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        whose = f"user {request.user.pk}" if request.user.is_authenticated else f"at {request.META['REMOTE_ADDR']}"
        self._wait_s = seconds_to_wait(whose, settings.REQUESTS_A_MINUTE)
        return not self._wait_s

    def wait(self) -> int:
        return self._wait_s
