from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.utils import timezone

from webapp.accounts.models import TeamOwned, User
from webapp.core.teams import TeamQuerySet

KEPT = timedelta(days=3)  # after its last byte, so that it outlasts a weekend


def folder() -> Path:
    """On the site's own disk, also where the other files are on S3."""
    return settings.FILES_DIR / "uploads"


class Upload(TeamOwned):
    """A file on its way in. Its row is made before its file, and deleted before it."""

    name = models.CharField(max_length=255)  # the user's: never part of a path or a log
    size = models.PositiveBigIntegerField()
    offset = models.PositiveBigIntegerField(default=0)  # so many bytes are safely on the disk
    sha256 = models.CharField(max_length=64, blank=True)  # as its sender stated it; once it is whole, as measured
    fingerprint = models.CharField(max_length=255, blank=True)
    metadata = models.TextField(blank=True)  # the header, which tus gives back as it came
    writer = models.UUIDField(null=True)  # the one request that may add to it
    written_at = models.DateTimeField(default=timezone.now)

    @property
    def path(self) -> Path:
        return folder() / str(self.id)

    @property
    def is_whole(self) -> bool:
        return self.offset == self.size

    @property
    def expires_at(self) -> datetime:
        return self.written_at + KEPT

    @property
    def is_lost(self) -> bool:
        """As after a restore: a backup holds the row alone."""
        try:
            return self.path.stat().st_size < self.offset
        except FileNotFoundError:
            return self.offset > 0


def uploads_of(user: User) -> TeamQuerySet[Upload]:
    """Not those of the whole team, or two people who send one file would write to one upload."""
    return Upload.objects.restrict(user).filter(created_by=user, written_at__gt=timezone.now() - KEPT)


def _remove_file(instance: Upload, **kwargs: Any) -> None:
    transaction.on_commit(partial(instance.path.unlink, missing_ok=True))


post_delete.connect(_remove_file, Upload)
