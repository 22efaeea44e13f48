"""Wakes the workers, by the name of their task: the site never imports them."""

import logging
from contextlib import suppress

from celery import Celery

from webapp.jobs.models import QUEUES

WAKE = "trocar.wake"

log = logging.getLogger(__name__)
celery = Celery("trocar")
celery.config_from_object("django.conf:settings", namespace="CELERY")


def wake(queue: str) -> None:
    try:
        with celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            celery.send_task(WAKE, args=[queue], queue=queue, connection=connection, ignore_result=True)
    except Exception as error:  # each transport has errors of its own, and the job is safe in its row
        log.warning("The broker took no message (%s). A worker will find the job by itself.", type(error).__name__)


def reset() -> None:
    """Makes the queues, before two processes race to, and empties them: the embedded broker deletes no message."""
    with suppress(Exception), celery.connection_for_write() as connection:  # as in `wake`
        connection.ensure_connection(max_retries=0)
        for queue in QUEUES:
            connection.default_channel.queue_purge(queue)
