"""Checks that the disk has space for an upload."""

import shutil
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, Sum
from django.db.models.functions import Least
from django.dispatch import receiver
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from webapp.core.errors import DiskFull
from webapp.core.signals import upload_starting
from webapp.tus.models import Upload

MIN_FREE_BYTES = 2**28  # the database must still be able to write
RESERVATION_TIME = timedelta(minutes=15)  # how long an upload's space stays reserved after its last byte
RESERVED_PER_BYTE_SENT = 100  # an upload reserves nothing at first, and all of its size once it has sent 1%


@receiver(upload_starting)
def require(length: int, exclude: Upload | None = None, **kwargs: Any) -> None:
    """Raise DiskFull unless `length` bytes fit in the space that other uploads have not reserved."""
    others = Upload.objects.filter(written_at__gt=timezone.now() - RESERVATION_TIME).exclude(
        pk__in=[exclude.pk] if exclude else []
    )
    reservation = Least(F("size") - F("offset"), F("offset") * RESERVED_PER_BYTE_SENT)
    reserved = int(others.aggregate(bytes=Sum(reservation, default=0))["bytes"])
    available = max(0, shutil.disk_usage(settings.FILES_DIR).free - MIN_FREE_BYTES - reserved)
    if length > available:
        beside = f", beside {filesizeformat(reserved)} that is already on its way" if reserved else ""
        raise DiskFull(
            f"The upload needs {filesizeformat(length)}; the server has room for {filesizeformat(available)}{beside}. "
            "Delete old cases or unfinished uploads, or ask an admin to make room."
        )


def require_remaining(upload: Upload) -> None:
    """Raise DiskFull unless the rest of the upload fits. One with reserved space stops only on a full disk."""
    rest = upload.size - upload.offset
    is_reserved = (
        upload.written_at > timezone.now() - RESERVATION_TIME and upload.offset * RESERVED_PER_BYTE_SENT >= rest
    )
    if not is_reserved or shutil.disk_usage(settings.FILES_DIR).free < MIN_FREE_BYTES:
        require(rest, exclude=upload)
