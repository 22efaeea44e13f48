"""Says before an upload whether the disk will hold it."""

import shutil
from datetime import timedelta

from django.conf import settings
from django.db.models import F, Sum
from django.db.models.functions import Least
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from webapp.core.errors import DiskFull
from webapp.tus.models import Upload

SPARE_BYTES = 2**28  # the database must still be able to write
HELD = timedelta(minutes=15)  # an upload keeps its room this long after its last byte, and then has to find it again
HELD_PER_BYTE_SENT = 100  # so an upload holds no room until it sends, and all that it needs once it has sent 1%


def require(size: int, but_for: Upload | None = None) -> None:
    """Raise DiskFull unless `size` bytes fit beside the room that other uploads hold."""
    others = Upload.objects.filter(written_at__gt=timezone.now() - HELD).exclude(pk__in=[but_for.pk] if but_for else [])
    held = Least(F("size") - F("offset"), F("offset") * HELD_PER_BYTE_SENT)
    promised = int(others.aggregate(bytes=Sum(held, default=0))["bytes"])
    room = max(0, shutil.disk_usage(settings.FILES_DIR).free - SPARE_BYTES - promised)
    if size > room:
        beside = f", beside {filesizeformat(promised)} that is already on its way" if promised else ""
        raise DiskFull(
            f"The upload needs {filesizeformat(size)}; the server has room for {filesizeformat(room)}{beside}. "
            "Delete old cases or unfinished uploads, or ask an admin to make room."
        )


def require_rest(upload: Upload) -> None:
    """Before it goes on. One that has its room stops only when the disk is full, so that some can still finish."""
    rest = upload.size - upload.offset
    holds_rest = upload.written_at > timezone.now() - HELD and upload.offset * HELD_PER_BYTE_SENT >= rest
    if not holds_rest or shutil.disk_usage(settings.FILES_DIR).free < SPARE_BYTES:
        require(rest, but_for=upload)
