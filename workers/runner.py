"""What a worker does: runs the jobs of its queues, one of each at a time, and sweeps up after workers that died."""

import logging
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress

from django import db

from webapp.jobs.broker import wake
from webapp.jobs.models import Job
from workers import crashes, lifecycle, lifeline

BEAT_S = 1
SWEEP_S = 5

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, name: str, queues: Sequence[str]) -> None:
        self.name, self.queues = name, queues
        self.stopping = threading.Event()
        self._busy = {queue: threading.Lock() for queue in queues}
        self._running: dict[str, Job] = {}

    def drain(self, queue: str) -> None:
        """Runs a queue's jobs until none is left, unless another thread is doing so."""
        if not self._busy[queue].acquire(blocking=False):
            return
        try:
            while not self.stopping.is_set() and (job := lifecycle.claim(queue, self.name)):
                self._running[queue] = job
                self._supervise(job)
        finally:
            self._running.pop(queue, None)
            self._busy[queue].release()
            db.connection.close()

    def stop(self) -> None:
        """Returns once every running job is back in its queue."""
        self.stopping.set()
        for busy in self._busy.values():
            busy.acquire()

    def _supervise(self, job: Job) -> None:
        log.info("Job %s (%s): attempt %d starts", job.pk, job.kind, job.attempt)
        child = lifeline.start("workers.child", str(job.pk), str(job.attempt))
        try:
            while child.poll() is None and not self.stopping.is_set() and _still_wanted(job):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(BEAT_S)
            status = child.poll()
        finally:
            lifeline.stop(child, grace_s=0)
        crashed = status is not None and not self.stopping.is_set()
        lifecycle.release(lifecycle.owned(job), crashed=crashed, last_words=crashes.explain(job.kind, status))
        lifecycle.tidy(job)
        state = Job.objects.filter(pk=job.pk).values_list("state", flat=True).first() or "gone"
        log.info("Job %s (%s): %s%s", job.pk, job.kind, state, f", after exit status {status}" if status else "")

    def sweep(self) -> None:
        # A laptop that wakes from sleep finds its own jobs silent, though they live.
        lifecycle.release(
            lifecycle.silent().exclude(pk__in=[job.pk for job in [*self._running.values()]]), crashed=True
        )
        lifecycle.dismiss_assistants()
        for queue, busy in self._busy.items():
            if not busy.locked() and lifecycle.waiting(queue).exists():
                wake(queue)

    def keep_sweeping(self) -> None:
        """Has a thread of its own, so it never waits behind a job."""
        while not self.stopping.is_set():
            try:
                self.sweep()
            except db.Error as error:
                log.warning("The database does not answer: %s", error)
            db.connection.close()
            self.stopping.wait(SWEEP_S)


def _still_wanted(job: Job) -> bool:
    try:
        return lifecycle.beat(job)
    except db.Error:  # the job works on while the database restarts
        db.connection.close()
        return True
