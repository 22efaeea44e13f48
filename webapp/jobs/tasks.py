"""Periodic cleanup of stored files, broker messages, sessions and worker rows."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from webapp.celery import app, periodic_task
from webapp.core import storage
from webapp.core.storage.folder import Folder
from webapp.jobs.models import QUEUES, Worker

periodic_task(seconds=30)(storage.sweep)
periodic_task(days=1)(storage.remove_old_versions)


@periodic_task(days=1)
def purge_queues() -> None:
    """Create and empty the queues, because the embedded broker never deletes a message. Queued jobs keep their rows."""
    with suppress(Exception), app.connection_for_write() as connection:  # each transport has its own error types
        connection.ensure_connection(max_retries=0)
        for queue in (*QUEUES, app.conf.task_default_queue):
            connection.default_channel.queue_purge(queue)


@periodic_task(hours=1)
def delete_interrupted_uploads() -> None:
    """Delete the temporary upload files that a killed web process left behind."""
    for file in Folder().walk(settings.FILE_UPLOAD_TEMP_DIR):
        if file.modified < timezone.now() - storage.MAX_PENDING_AGE:
            file.path.unlink(missing_ok=True)


@periodic_task(days=1)
def delete_expired_sessions() -> None:
    call_command("clearsessions")


@periodic_task(hours=1)
def delete_dead_workers() -> None:
    Worker.objects.filter(last_seen__lt=timezone.now() - timedelta(days=1)).delete()
