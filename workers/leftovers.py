"""Removes what an attempt leaves behind, even if its worker was killed."""

import errno
import logging
import tempfile
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from webapp import storage
from webapp.chores import every
from webapp.jobs.models import Job, State
from webapp.stores.folder import Folder
from workers import lifecycle

ATTEMPTS = "attempts"

log = logging.getLogger(__name__)


def scratch(job: Job) -> Path:
    """The attempt's TMPDIR. It is short, because a socket's whole path may have only about 100 letters."""
    return Path(tempfile.gettempdir(), f"trocar-{job.pk.hex[:10]}-{job.attempt}")


def expect(job: Job) -> None:
    """Before an attempt, leaves a note that outlives its worker."""
    try:
        storage.write(_note(job), b"")
        scratch(job).mkdir(mode=0o700)
    except OSError as error:
        if error.errno != errno.ENOSPC:  # of which the attempt itself will tell the user
            raise


def tidy(job: Job) -> None:
    """Once an attempt's process is gone, removes all that was not published and that no later attempt needs."""
    if _remove(job):
        storage.remove(_note(job))


@every(seconds=30)
def tidy_for_the_dead(slowest: timedelta = storage.SLOWEST) -> None:
    """A note is kept for a while, as its worker may only be frozen, and write again when it wakes."""
    for note in list(storage.walk(settings.FILES_DIR / storage.NOTES / ATTEMPTS)):
        pk, attempt, assists = note.path.name.split("_")
        job = Job(pk=UUID(pk), attempt=int(attempt), assists_id=assists or None)
        if not lifecycle.owned(job).exists():
            (tidy if note.modified < timezone.now() - slowest else _remove)(job)


def _remove(job: Job) -> bool:
    """Returns whether all is gone. If not, the attempt's note stays, and `tidy_for_the_dead` tries again."""
    try:
        _remove_stored(job)
        if job.assists_id:
            _remove_stored(Job(pk=job.assists_id))  # whose folder it wrote to, perhaps after that job had ended
        Folder().remove(scratch(job))
    except OSError as error:
        log.warning("Files of job %s will be removed later: %s", job.pk, error.strerror or error)
        return False
    return True


def _remove_stored(job: Job) -> None:
    if not (latest := Job.objects.filter(pk=job.pk).first()):
        storage.remove(job.folder)
        return
    if latest.state == State.SUCCEEDED:
        storage.remove(job.work_folder)
    if job.attempt and (latest.state, latest.attempt) != (State.SUCCEEDED, job.attempt):
        storage.remove(job.out_folder)


def _note(job: Job) -> Path:
    return settings.FILES_DIR / storage.NOTES / ATTEMPTS / f"{job.pk}_{job.attempt}_{job.assists_id or ''}"
