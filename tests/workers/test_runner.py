"""The runner with real child processes, whose work is a line of Python."""

import subprocess
import sys

import psutil
import pytest

from webapp.jobs import services
from webapp.jobs.models import Job, Kind
from workers import crashes, leftovers, lifeline
from workers.runner import Runner

FOREVER = "import time; time.sleep(60)"


@pytest.fixture
def children(monkeypatch):
    """Sets what a job's process runs, and what happens meanwhile; gives the processes."""

    def prepare(code, meanwhile=lambda: None):
        def start(*args, environment):
            command = [sys.executable, "-S", "-c", code]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0))
            meanwhile()
            return started[-1]

        started = []
        monkeypatch.setattr(lifeline, "start", start)
        return started

    return prepare


@pytest.fixture
def runner():
    return Runner("test", ["analysis", "training"])


@pytest.fixture
def job(member):
    return services.submit(member.user, Kind.ANALYSIS, {})


@pytest.mark.parametrize("code", ["import os; os.kill(os.getpid(), 15)", "raise SystemExit(1)", "pass"])
def test_a_job_that_always_crashes_ends_as_failed(runner, job, children, code):
    children(code)
    runner.drain("analysis")
    job.refresh_from_db()
    assert (job.state, job.attempt, job.error) == ("failed", crashes.MOST_CRASHES, crashes.KEPT_CRASHING)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [(Kind.TRAINING, "batch, crop, input size"), (Kind.EVALUATION, "fewer models"), (Kind.ANALYSIS, "Free memory")],
)
def test_a_job_that_is_always_killed_ends_with_advice_on_memory(runner, member, children, kind, advice):
    job = services.submit(member.user, kind, {})
    children("import os; os.kill(os.getpid(), 9)")
    runner.drain(job.queue)
    job.refresh_from_db()
    assert (job.state, job.attempt) == ("failed", crashes.MOST_CRASHES)
    assert "memory runs out" in job.error and advice in job.error


def test_cancelling_ends_the_process_and_keeps_only_checkpoints(runner, job, children):
    def cancel():
        job.refresh_from_db()
        job.work_folder.mkdir(parents=True)
        job.out_folder.mkdir()
        services.cancel(job)

    started = children(FOREVER, cancel)
    runner.drain("analysis")
    job.refresh_from_db()
    assert job.state == "cancelled" and not psutil.pid_exists(started[0].pid)
    assert list(job.folder.iterdir()) == [job.work_folder] and not leftovers.scratch(job).exists()


def test_deleting_ends_the_process_and_leaves_no_folder(runner, job, children):
    def delete():
        Job.objects.all().delete()
        job.work_folder.mkdir(parents=True)

    started = children(FOREVER, delete)
    runner.drain("analysis")
    assert not psutil.pid_exists(started[0].pid) and not job.folder.exists()


def test_a_worker_that_stops_hands_its_job_back_without_blame(runner, job, children):
    children(FOREVER, runner.stopping.set)
    runner.drain("analysis")
    job.refresh_from_db()
    assert (job.state, job.crashes) == ("queued", 0)


def test_an_analysis_runs_while_training_does_but_a_second_training_waits(runner, job, member, children):
    def wake_both():
        if len(started) == 1:
            runner.drain("analysis")
        else:
            running.extend(Job.objects.filter(state="running").values_list("kind", flat=True))
            runner.stopping.set()

    for _ in range(2):
        services.submit(member.user, Kind.TRAINING, {})
    running, started = [], children(FOREVER, wake_both)
    runner.drain("training")
    assert sorted(running) == ["analysis", "training"]
