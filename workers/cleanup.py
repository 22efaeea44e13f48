"""Cleanup of the files that an attempt leaves behind, even if its worker was killed."""

import errno
import logging
import tempfile
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from webapp.celery import periodic_task
from webapp.core import storage
from webapp.core.storage.folder import Folder
from webapp.jobs.models import Job, State
from workers import lifecycle

ATTEMPTS = "attempts"

log = logging.getLogger(__name__)


def temp_folder(job: Job) -> Path:
    """Return the attempt's TMPDIR. The path is short, because a socket's path is limited to about 100 characters."""
    return Path(tempfile.gettempdir(), f"trocar-{job.pk.hex[:10]}-{job.attempt}")


def prepare_attempt(job: Job) -> None:
    """Create the attempt's TMPDIR, and a marker file by which another worker can clean up if this one dies."""
    try:
        storage.write(_marker_path(job), b"")
        temp_folder(job).mkdir(mode=0o700)
    except OSError as error:
        if error.errno != errno.ENOSPC:  # the attempt itself reports a full disk
            raise


def clean_up_attempt(job: Job) -> None:
    """Remove the files of an ended attempt, except its published results and the checkpoints that a retry needs."""
    if _remove(job):
        storage.remove(_marker_path(job))


@periodic_task(seconds=30)
def clean_up_abandoned_attempts(grace: timedelta = storage.MAX_PENDING_AGE) -> None:
    """Remove the files of attempts whose worker died. Markers stay for `grace`, as a frozen worker may write again."""
    for marker in list(storage.walk(settings.FILES_DIR / storage.MARKERS / ATTEMPTS)):
        pk, attempt, assists = marker.path.name.split("_")
        job = Job(pk=UUID(pk), attempt=int(attempt), assists_id=assists or None)
        if not lifecycle.current_attempt(job).exists():
            (clean_up_attempt if marker.modified < timezone.now() - grace else _remove)(job)


def _remove(job: Job) -> bool:
    """Remove the attempt's unneeded files, and return whether that succeeded."""
    try:
        _remove_stored(job)
        if job.assists_id:
            _remove_stored(Job(pk=job.assists_id))  # it wrote to that job's folder, perhaps after the job ended
        Folder().remove(temp_folder(job))
    except OSError as error:
        log.warning("Files of job %s will be removed later: %s", job.pk, error.strerror or error)
        return False
    return True


def _remove_stored(job: Job) -> None:
    """Remove a deleted job's folder, a succeeded job's checkpoints, and an unpublished attempt's outputs."""
    if not (latest := Job.objects.filter(pk=job.pk).first()):
        storage.remove(job.folder)
        return
    if latest.state == State.SUCCEEDED:
        storage.remove(job.work_folder)
    if job.attempt and (latest.state, latest.attempt) != (State.SUCCEEDED, job.attempt):
        storage.remove(job.out_folder)


def _marker_path(job: Job) -> Path:
    return settings.FILES_DIR / storage.MARKERS / ATTEMPTS / f"{job.pk}_{job.attempt}_{job.assists_id or ''}"
