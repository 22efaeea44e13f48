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

BLOCKS_PER_MINUTE = 100
EXHAUSTED = -1

_lock = threading.Lock()
_reserved: dict[int, dict[str, int]] = {}  # current minute → client → how many requests this process may still answer


def check_rate_limit(client: str, per_minute: int) -> int:
    """Count one request, and return the seconds that the client must wait: 0 if it is allowed or there is no limit."""
    if not per_minute:
        return 0
    now = time.time()
    minute = int(now // 60)
    with _lock:
        if minute not in _reserved:
            _reserved.clear()
        remaining = _reserved.setdefault(minute, {})
        left = remaining.get(client, 0)
        if left > 0:
            remaining[client] = left - 1
            return 0
    block = max(1, per_minute // BLOCKS_PER_MINUTE)
    granted = left != EXHAUSTED and _reserve_request_quota(client, minute, block, per_minute)
    with _lock:
        left = max(0, remaining.get(client, 0))  # other threads may have reserved a block meanwhile
        remaining[client] = left + block - 1 if granted else left or EXHAUSTED
    return 0 if granted else math.ceil(60 - now % 60)


def _reserve_request_quota(client: str, minute: int, block: int, limit: int) -> bool:
    row = Allowance.objects.filter(whose=client, minute=minute, used__lt=limit)
    try:
        if row.update(used=F("used") + block):
            return True
        Allowance.objects.bulk_create([Allowance(whose=client, minute=minute)], ignore_conflicts=True)
        return bool(row.update(used=F("used") + block))
    except DatabaseError:  # on a full disk, users must still be able to delete cases
        return True


class Throttle(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        client = f"user {request.user.pk}" if request.user.is_authenticated else f"at {request.META['REMOTE_ADDR']}"
        self._wait_s = check_rate_limit(client, settings.REQUESTS_A_MINUTE)
        return not self._wait_s

    def wait(self) -> int:
        return self._wait_s
