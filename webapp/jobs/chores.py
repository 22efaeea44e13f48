from datetime import timedelta

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from webapp import storage
from webapp.chores import every
from webapp.jobs import broker
from webapp.jobs.models import Worker
from webapp.stores.folder import Folder

every(seconds=30)(storage.sweep)
every(days=1)(storage.remove_old_versions)
every(days=1)(broker.reset)


@every(hours=1)
def drop_half_received_uploads() -> None:
    """Those of a web process that was killed, and started again by itself."""
    for file in Folder().walk(settings.FILE_UPLOAD_TEMP_DIR):
        if file.modified < timezone.now() - storage.SLOWEST:
            file.path.unlink(missing_ok=True)


@every(days=1)
def forget_old_logins() -> None:
    call_command("clearsessions")


@every(hours=1)
def forget_workers() -> None:
    Worker.objects.filter(last_seen__lt=timezone.now() - timedelta(days=1)).delete()
