from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from webapp.accounts.models import Team, TeamOwned, User
from webapp.core.signals import team_deleting
from webapp.core.teams import TeamQuerySet

EXPIRY = timedelta(days=3)  # counted from the last byte; longer than a weekend


def get_uploads_folder() -> Path:
    """Return the folder of uploads, which is on the site's own disk even when other files are on S3."""
    return settings.FILES_DIR / "uploads"


class Upload(TeamOwned):
    """A file being uploaded. The row is created before the file, and deleted before it."""

    name = models.CharField(max_length=255)  # may name the patient, so never use it in a path or a log
    size = models.PositiveBigIntegerField()
    offset = models.PositiveBigIntegerField(default=0)  # the number of bytes flushed to disk
    sha256 = models.CharField(max_length=64, blank=True)  # the client's value, then the computed one when complete
    fingerprint = models.CharField(max_length=255, blank=True)
    metadata = models.TextField(blank=True)  # the raw header, which tus requires the server to return
    writer = models.UUIDField(null=True)  # identifies the only request that may append
    written_at = models.DateTimeField(default=timezone.now)

    @property
    def path(self) -> Path:
        return get_uploads_folder() / str(self.id)

    @property
    def is_complete(self) -> bool:
        return self.offset == self.size

    @property
    def expires_at(self) -> datetime:
        return self.written_at + EXPIRY

    @property
    def is_lost(self) -> bool:
        """Whether the file is missing or shorter than the row says, as after the data folder was replaced."""
        try:
            return self.path.stat().st_size < self.offset
        except FileNotFoundError:
            return self.offset > 0


def get_user_uploads(user: User) -> TeamQuerySet[Upload]:
    """Return the user's own unexpired uploads. With the team's, two senders of one file would share an upload."""
    return Upload.objects.restrict(user).filter(created_by=user, written_at__gt=timezone.now() - EXPIRY)


@receiver(post_delete, sender=Upload)
def _remove_file(instance: Upload, **kwargs: Any) -> None:
    transaction.on_commit(partial(instance.path.unlink, missing_ok=True))


@receiver(team_deleting)
def _delete_team_uploads(team: Team, **kwargs: Any) -> None:
    Upload.objects.filter(team=team).delete()
