"""Each breaks one thing, and returns once that thing is back. Jobs may still be recovering when the next strikes."""

import errno
import os
import shutil
import signal
import time
from contextlib import suppress
from itertools import chain, count, islice

import psutil
from django import db

from tests.faults.cluster import DISK_BYTES, SILENCE_S
from tests.trocar.served import gone, until
from webapp.jobs.models import Job, State
from workers import lifecycle


def deal(number, chance):
    """Every fault once, in a random order, and so on."""
    return islice(chain.from_iterable(chance.sample(FAULTS, len(FAULTS)) for _ in count()), number)


def kill_a_job(cluster, stream, chance):
    _, process, _ = _catch_a_job(cluster, stream, chance)
    process.kill()


def kill_a_worker(cluster, stream, chance):
    worker, process, _ = _catch_a_job(cluster, stream, chance)
    process.resume()
    _kill(worker, with_children=chance.random() < 0.5)


def kill_the_site(cluster, stream, chance):
    stream.start_an_upload()
    time.sleep(chance.uniform(0, 1.2))
    _kill(cluster.site, with_children=chance.random() < 0.5)
    until(cluster.site_answers)


def freeze_a_worker(cluster, stream, chance):
    """If only the worker's own process is frozen, its job works on, and may even end."""
    worker, process, job = _catch_a_job(cluster, stream, chance)
    frozen = [worker.process, *(worker.children() if chance.random() < 0.7 else ())]
    process.resume()
    _signal(frozen, signal.SIGSTOP)
    deadline = time.monotonic() + 3 * SILENCE_S  # one that was frozen as it published holds its row
    until(lambda: not lifecycle.owned(job).exists() or time.monotonic() > deadline)
    time.sleep(chance.uniform(0, 6))
    _signal(frozen, signal.SIGCONT)


def restart_redis(cluster, stream, chance):
    cluster.redis.stop()
    time.sleep(chance.uniform(0, 3))
    cluster.redis.start()


def empty_redis(cluster, stream, chance):
    cluster.redis.client.flushall()


def restart_postgres(cluster, stream, chance):
    _catch_a_job(cluster, stream, chance)[1].resume()
    stream.start_an_upload()
    time.sleep(chance.uniform(0, 1.2))
    cluster.postgres.stop(chance.choice([signal.SIGINT, signal.SIGQUIT]))
    time.sleep(chance.choice([0, 1, 3, 1.2 * SILENCE_S]))
    cluster.postgres.start()
    db.connection.close()


def fill_the_disk(cluster, stream, chance):
    assert shutil.disk_usage(cluster.disk).total == DISK_BYTES, "only ever the script's own file system"
    _catch_a_job(cluster, stream, chance)[1].resume()
    stream.start_an_upload()
    time.sleep(chance.uniform(0, 1.2))
    deadline = time.monotonic() + chance.uniform(2, 8)
    with (cluster.disk / "filling").open("wb") as file:
        while time.monotonic() < deadline:  # and takes whatever room is freed meanwhile
            try:
                if free := shutil.disk_usage(cluster.disk).free:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, free)
            except OSError as error:
                assert error.errno == errno.ENOSPC
            time.sleep(0.1)
    (cluster.disk / "filling").unlink()


def outlast_the_visibility_timeout(cluster, stream, chance):
    _, process, job = _catch_a_job(cluster, stream, chance)
    time.sleep(1.3 * SILENCE_S)
    if now := Job.objects.filter(pk=job.pk).first():
        assert now.attempt == job.attempt, "a slow job was given out again"
    until(lambda: not cluster.redis.client.hlen("unacked"))  # all that Redis would ever deliver again
    _signal([process], signal.SIGCONT)


def submit_a_job_that_crashes(cluster, stream, chance):
    stream.submit_one_that_crashes()


FAULTS = [
    *(kill_a_job, kill_a_worker, kill_the_site, freeze_a_worker, restart_redis, empty_redis, restart_postgres),
    *(fill_the_disk, outlast_the_visibility_timeout, submit_a_job_that_crashes),
]


def _catch_a_job(cluster, stream, chance):
    """A worker, a job's process that it has, and that job. The process is stopped, so that it cannot end first."""

    def catch():
        running = {str(job.pk): job for job in Job.objects.filter(state=State.RUNNING).exclude(pk__in=stream.crashing)}
        for worker in chance.sample(cluster.workers, len(cluster.workers)):
            for process in chance.sample(children := worker.process.children(), len(children)):
                with suppress(psutil.NoSuchProcess, ValueError):
                    *_, pk, attempt = process.cmdline()
                    if (job := running.get(pk)) and str(job.attempt) == attempt:
                        if process.cpu_times().user < earliest:
                            return None
                        process.suspend()
                        return worker, process, job
        stream.allow_one(only_if_idle=True)
        return None

    for _ in range(30):
        earliest = chance.uniform(0, 3)  # seconds of its work, of which the first go on starting Python
        for _ in range(100):
            if caught := catch():
                return caught
            time.sleep(0.2)
    raise TimeoutError("no job runs")


def _kill(member, with_children):
    """With its children, as a container is. Without, they must end by themselves."""
    children = member.children()
    _signal([member.process, *(children if with_children else ())], signal.SIGKILL)
    member.process.wait()
    until(lambda: gone(children))
    member.start()


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
