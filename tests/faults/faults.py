"""The faults. Each breaks one thing and returns once it works again, while jobs may still be recovering."""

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
from tests.trocar.served import all_exited, until
from webapp.jobs.models import Job, State
from workers import lifecycle


def shuffled(number, rng):
    """Return `number` faults, in rounds that each have every fault once, in random order."""
    return islice(chain.from_iterable(rng.sample(FAULTS, len(FAULTS)) for _ in count()), number)


def kill_a_job(cluster, load, rng):
    _, process, _ = _suspend_a_job(cluster, load, rng)
    process.kill()


def kill_a_worker(cluster, load, rng):
    worker, process, _ = _suspend_a_job(cluster, load, rng)
    process.resume()
    _kill(worker, with_children=rng.random() < 0.5)


def kill_the_site(cluster, load, rng):
    load.start_an_upload()
    time.sleep(rng.uniform(0, 1.2))
    _kill(cluster.site, with_children=rng.random() < 0.5)
    until(cluster.site_answers)


def freeze_a_worker(cluster, load, rng):
    """Suspend a worker until its job is given up. If its children are not suspended, the job may even finish."""
    worker, process, job = _suspend_a_job(cluster, load, rng)
    frozen = [worker.process, *(worker.children() if rng.random() < 0.7 else ())]
    process.resume()
    _signal(frozen, signal.SIGSTOP)
    deadline = time.monotonic() + 3 * SILENCE_S  # a job that was frozen while publishing keeps its row locked
    until(lambda: not lifecycle.current_attempt(job).exists() or time.monotonic() > deadline)
    time.sleep(rng.uniform(0, 6))
    _signal(frozen, signal.SIGCONT)


def restart_redis(cluster, load, rng):
    cluster.redis.stop()
    time.sleep(rng.uniform(0, 3))
    cluster.redis.start()


def empty_redis(cluster, load, rng):
    cluster.redis.client.flushall()


def restart_postgres(cluster, load, rng):
    _suspend_a_job(cluster, load, rng)[1].resume()
    load.start_an_upload()
    time.sleep(rng.uniform(0, 1.2))
    cluster.postgres.stop(rng.choice([signal.SIGINT, signal.SIGQUIT]))
    time.sleep(rng.choice([0, 1, 3, 1.2 * SILENCE_S]))
    cluster.postgres.start()
    db.connection.close()


def fill_the_disk(cluster, load, rng):
    assert shutil.disk_usage(cluster.disk).total == DISK_BYTES, "this is not the script's own file system"
    _suspend_a_job(cluster, load, rng)[1].resume()
    load.start_an_upload()
    time.sleep(rng.uniform(0, 1.2))
    deadline = time.monotonic() + rng.uniform(2, 8)
    with (cluster.disk / "filling").open("wb") as file:
        while time.monotonic() < deadline:  # also take any space that is freed meanwhile
            try:
                if free := shutil.disk_usage(cluster.disk).free:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, free)
            except OSError as error:
                assert error.errno == errno.ENOSPC
            time.sleep(0.1)
    (cluster.disk / "filling").unlink()


def outlast_the_visibility_timeout(cluster, load, rng):
    _, process, job = _suspend_a_job(cluster, load, rng)
    time.sleep(1.3 * SILENCE_S)
    if now := Job.objects.filter(pk=job.pk).first():
        assert now.attempt == job.attempt, "a slow job was given out again"
    until(lambda: not cluster.redis.client.hlen("unacked"))  # the messages that Redis would redeliver
    _signal([process], signal.SIGCONT)


def submit_a_job_that_crashes(cluster, load, rng):
    load.submit_one_that_crashes()


FAULTS = [
    *(kill_a_job, kill_a_worker, kill_the_site, freeze_a_worker, restart_redis, empty_redis, restart_postgres),
    *(fill_the_disk, outlast_the_visibility_timeout, submit_a_job_that_crashes),
]


def _suspend_a_job(cluster, load, rng):
    """Suspend a running job's process, so that it cannot end before the fault. Return its worker, it, and the job."""

    def try_suspend():
        running = {str(job.pk): job for job in Job.objects.filter(state=State.RUNNING).exclude(pk__in=load.crashing)}
        for worker in rng.sample(cluster.workers, len(cluster.workers)):
            for process in rng.sample(children := worker.process.children(), len(children)):
                with suppress(psutil.NoSuchProcess, ValueError):
                    *_, pk, attempt = process.cmdline()
                    if (job := running.get(pk)) and str(job.attempt) == attempt:
                        if process.cpu_times().user < min_cpu_s:
                            return None
                        process.suspend()
                        return worker, process, job
        load.allow_one(only_if_idle=True)
        return None

    for _ in range(30):
        min_cpu_s = rng.uniform(0, 3)  # in CPU seconds, including Python's start
        for _ in range(100):
            if found := try_suspend():
                return found
            time.sleep(0.2)
    raise TimeoutError("no job runs")


def _kill(member, with_children):
    """Kill and restart the site or a worker. Children that are not killed with it must end by themselves."""
    children = member.children()
    _signal([member.process, *(children if with_children else ())], signal.SIGKILL)
    member.process.wait()
    until(lambda: all_exited(children))
    member.start()


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
