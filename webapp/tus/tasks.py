from django.utils import timezone

from webapp.celery import periodic_task
from webapp.tus import services
from webapp.tus.models import EXPIRY, Upload, get_uploads_folder


@periodic_task(minutes=5)
def clear_abandoned_uploads() -> None:
    """Delete expired uploads, and local upload files that no longer have a row."""
    Upload.objects.filter(written_at__lte=timezone.now() - EXPIRY).delete()
    files = list(get_uploads_folder().glob("*"))  # before the rows are read: a file's row is created before the file
    ids = set(Upload.objects.values_list("pk", flat=True))
    names = set(map(str, ids))
    for file in files:
        if file.stem not in names:
            file.unlink(missing_ok=True)
    services.prune_digests(ids)
