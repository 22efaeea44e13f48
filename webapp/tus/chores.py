from django.utils import timezone

from webapp.chores import every
from webapp.tus import digests
from webapp.tus.models import KEPT, Upload, folder


@every(minutes=5)
def clear_abandoned_uploads() -> None:
    """Also removes a file whose row was deleted just before a kill, or by a machine that does not have the file."""
    Upload.objects.filter(written_at__lte=timezone.now() - KEPT).delete()
    files = list(folder().glob("*"))  # before the rows are read: each had its row by then
    ids = set(Upload.objects.values_list("pk", flat=True))
    names = set(map(str, ids))
    for file in files:
        if file.stem not in names:
            file.unlink(missing_ok=True)
    digests.keep_only(ids)
