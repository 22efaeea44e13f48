"""What a worker does: runs the jobs of its queues, one of each at a time, and sweeps up after workers that died."""

import logging
import os
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from django import db
from django.conf import settings

from webapp import chores
from webapp.jobs.models import Job, State
from workers import crashes, leftovers, lifecycle, lifeline, presence
from workers.outages import OUTAGES, patiently, store_answers

BEAT_S = 1
SWEEPS_A_SILENCE = 12

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, name: str, queues: Sequence[str], pulse: Path | None = None) -> None:
        self.name, self.queues, self._pulse = name, queues, pulse
        self.stopping = threading.Event()
        self._woken = {queue: threading.Event() for queue in queues}
        self._busy = {queue: threading.Lock() for queue in queues}
        self._running: dict[str, Job] = {}
        self._swept_at = self._in_touch_since = 0.0

    def start(self) -> None:
        """Each queue has a thread, as have the sweeper and the chores, so that none waits behind another."""
        patiently(self._succeed_namesake)
        chores.start(self.stopping)
        for queue in self.queues:
            threading.Thread(target=self._serve, args=(queue,), daemon=True).start()
        threading.Thread(target=self._keep_sweeping, daemon=True).start()

    def wake(self, queue: str) -> None:
        self._woken[queue].set()

    def stop(self) -> None:
        """Returns once every running job is back in its queue."""
        self.stopping.set()
        for busy in self._busy.values():
            with busy:
                pass
        with suppress(db.Error):
            presence.forget(self.name)

    def drain(self, queue: str) -> None:
        """Runs a queue's jobs until none is left."""
        with self._busy[queue]:
            while not self.stopping.is_set() and store_answers() and (job := lifecycle.claim(queue, self.name)):
                self._running[queue] = job
                try:
                    self._supervise(job)
                finally:
                    del self._running[queue]

    def sweep(self) -> None:
        presence.show(self.name, self.queues)
        if self._can_judge_silence():
            for job in set(lifecycle.silent()) - set(self._running.copy().values()):
                lifecycle.release(job, "Its worker fell silent.", crashed=True)
        for queue in self.queues:  # so a lost message, or a broker that is down, only delays a job
            if lifecycle.waiting(queue).exists():
                self.wake(queue)
        lifecycle.dismiss_assistants()
        if self._pulse:
            self._pulse.touch()

    def _succeed_namesake(self) -> None:
        """A worker of this name has died, so there is no need to wait for its jobs to fall silent."""
        presence.forget(self.name)
        for job in Job.objects.filter(worker=self.name, state=State.RUNNING):
            lifecycle.release(job, "Its worker died.", crashed=True)

    def _can_judge_silence(self) -> bool:
        """After the database was away, or this machine asleep, every job looks silent though it lives."""
        now, silence = time.time(), settings.SILENCE.total_seconds()
        if not 0 <= now - self._swept_at <= silence / 2:
            self._in_touch_since = now
        self._swept_at = now
        return now - self._in_touch_since >= silence / 4

    def _supervise(self, job: Job) -> None:
        log.info("Job %s (%s): attempt %d starts", job.pk, job.kind, job.attempt)
        leftovers.expect(job)
        environment = os.environ | {"TMPDIR": str(leftovers.scratch(job))}
        child = lifeline.start("workers.child", str(job.pk), str(job.attempt), environment=environment)
        try:
            while child.poll() is None and not self.stopping.is_set() and _still_wanted(job):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(BEAT_S)
            status = child.poll()
        finally:
            lifeline.stop(child, grace_s=0)
        crashed = status is not None and not self.stopping.is_set()
        why = f"Its process ended with status {status}." if crashed else "Its worker was stopped."
        patiently(partial(lifecycle.release, job, why, crashed=crashed, last_words=crashes.explain(job.kind, status)))
        patiently(partial(leftovers.tidy, job))
        state = Job.objects.filter(pk=job.pk).values_list("state", flat=True).first() or "gone"
        log.info("Job %s (%s): %s%s", job.pk, job.kind, state, f", after exit status {status}" if status else "")

    def _serve(self, queue: str) -> None:
        while self._woken[queue].wait():
            self._woken[queue].clear()
            _survive(partial(self.drain, queue))

    def _keep_sweeping(self) -> None:
        while not self.stopping.is_set():
            _survive(self.sweep)
            self.stopping.wait(settings.SILENCE.total_seconds() / SWEEPS_A_SILENCE)


def _survive(step: Callable[[], None]) -> None:
    """A job that the step left running is taken up once it is silent."""
    try:
        step()
    except OUTAGES as error:
        log.warning("The database or the file store is away: %s", error)
    except Exception:
        log.exception("A worker's step failed")
    db.connection.close()


def _still_wanted(job: Job) -> bool:
    try:
        return lifecycle.beat(job)
    except db.Error:  # the job works on while the database restarts
        db.connection.close()
        return True
