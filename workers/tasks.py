"""The task that runs a job, and the periodic sweep that makes up for dead workers and lost messages."""

import logging
import os
import subprocess
import time
from contextlib import suppress
from functools import partial

from django import db
from django.conf import settings

from webapp.celery import RUN_JOB, app, periodic_task
from webapp.jobs.models import Job
from workers import cleanup, crashes, lifecycle, node, presence, processes
from workers.outages import is_storage_reachable, retry_database

HEARTBEAT_INTERVAL_S = 1
SWEEP_INTERVAL_S = settings.SILENCE.total_seconds() / 12

log = logging.getLogger(__name__)
_running: set[Job] = set()
_swept_at = _connected_since = 0.0


@app.task(name=RUN_JOB)
def run_job(job_id: str) -> None:
    """Run a job if it is next in its queue and this worker has no other job of that queue, then start the next job.

    The database decides which job is next, so a repeated or early message does no harm.
    """
    job = Job.objects.filter(pk=job_id).first()
    if not job or not (lock := node.queue_locks[job.queue]).acquire(blocking=False):
        return
    try:
        if node.stopping.is_set() or not is_storage_reachable():
            return
        if claimed := lifecycle.claim(job.queue, node.worker.hostname, only=job):
            _running.add(claimed)
            _supervise(claimed)
    finally:
        _running.discard(job)
        lock.release()
    _start_next_job(job.queue)


@periodic_task(seconds=SWEEP_INTERVAL_S)
def sweep() -> None:
    """Record that this worker is alive, requeue the jobs of dead workers, and start jobs whose message was lost."""
    if node.stopping.is_set():
        return
    presence.mark_alive(node.worker.hostname, node.job_queues())
    if _can_trust_heartbeats():
        for job in set(lifecycle.expired_jobs()) - _running:
            lifecycle.release(job, "Its worker stopped responding.", crashed=True)
    for queue in node.job_queues():
        _start_next_job(queue)
    lifecycle.delete_finished_assistants()
    if pulse := node.worker.options.get("pulse"):
        pulse.touch()


def _start_next_job(queue: str) -> None:
    if queue in node.job_queues() and not node.queue_locks[queue].locked() and (job := lifecycle.next_job(queue)):
        node.submit(run_job, str(job.pk))


def _supervise(job: Job) -> None:
    """Run one attempt in a child process, sending heartbeats until it ends, is cancelled, or the worker stops."""
    log.info("Job %s (%s): attempt %d starts", job.pk, job.kind, job.attempt)
    cleanup.prepare_attempt(job)
    environment = os.environ | {"TMPDIR": str(cleanup.temp_folder(job))}
    child = processes.start("workers.child", str(job.pk), str(job.attempt), environment=environment)
    try:
        while child.poll() is None and not node.stopping.is_set() and _send_heartbeat(job):
            with suppress(subprocess.TimeoutExpired):
                child.wait(HEARTBEAT_INTERVAL_S)
        status = child.poll()
    finally:
        processes.stop(child, timeout_s=0)
    crashed = status is not None and not node.stopping.is_set()
    reason = f"Its process ended with status {status}." if crashed else "Its worker was stopped."
    error = crashes.error_message(job.kind, status)
    retry_database(partial(lifecycle.release, job, reason, crashed=crashed, error=error))
    retry_database(partial(cleanup.clean_up_attempt, job))
    state = Job.objects.filter(pk=job.pk).values_list("state", flat=True).first() or "deleted"
    log.info("Job %s (%s): %s%s", job.pk, job.kind, state, f", after exit status {status}" if status else "")


def _send_heartbeat(job: Job) -> bool:
    """Send a heartbeat, and return whether the attempt should continue. It does while the database is down."""
    try:
        return lifecycle.send_heartbeat(job)
    except db.Error:
        db.connection.close()
        return True


def _can_trust_heartbeats() -> bool:
    """Return False just after a database outage or a suspend, when even live jobs have expired heartbeats."""
    global _swept_at, _connected_since
    now, timeout = time.time(), settings.SILENCE.total_seconds()
    if not 0 <= now - _swept_at <= timeout / 2:
        _connected_since = now
    _swept_at = now
    return now - _connected_since >= timeout / 4
