"""The `run_job` task with real child processes, each of which runs one line of Python."""

import subprocess
import sys

import psutil
import pytest

from webapp.jobs import services
from webapp.jobs.models import Job, Kind
from workers import cleanup, crashes, lifecycle, node, processes, tasks

FOREVER = "import time; time.sleep(60)"


@pytest.fixture
def children(monkeypatch):
    """Return a function that sets the code of a job's process, and a callback for just after its start."""

    def prepare(code, after_start=lambda: None):
        def start(*args, environment):
            command = [sys.executable, "-S", "-c", code]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0))
            after_start()
            return started[-1]

        started = []
        monkeypatch.setattr(processes, "start", start)
        return started

    return prepare


@pytest.fixture
def run(submitted):
    """Return a function that delivers a job's message, and then runs the tasks that the worker gives itself."""

    def deliver(job):
        tasks.run_job(str(job.pk))
        while submitted:
            tasks.run_job(submitted.pop(0))

    return deliver


@pytest.fixture
def job(member):
    return services.submit(member.user, Kind.ANALYSIS, {})


@pytest.mark.parametrize("code", ["import os; os.kill(os.getpid(), 15)", "raise SystemExit(1)", "pass"])
def test_a_job_that_always_crashes_ends_as_failed(run, job, children, code):
    children(code)
    run(job)
    job.refresh_from_db()
    assert (job.state, job.attempt, job.error) == ("failed", crashes.MAX_CRASHES, crashes.KEPT_CRASHING)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [(Kind.TRAINING, "batch, crop, input size"), (Kind.EVALUATION, "fewer models"), (Kind.ANALYSIS, "Free memory")],
)
def test_a_job_that_is_always_killed_ends_with_advice_on_memory(run, member, children, kind, advice):
    job = services.submit(member.user, kind, {})
    children("import os; os.kill(os.getpid(), 9)")
    run(job)
    job.refresh_from_db()
    assert (job.state, job.attempt) == ("failed", crashes.MAX_CRASHES)
    assert "memory runs out" in job.error and advice in job.error


def test_cancelling_ends_the_process_and_keeps_only_checkpoints(run, job, children):
    def cancel():
        job.refresh_from_db()
        job.work_folder.mkdir(parents=True)
        job.out_folder.mkdir()
        services.cancel(job)

    started = children(FOREVER, cancel)
    run(job)
    job.refresh_from_db()
    assert job.state == "cancelled" and not psutil.pid_exists(started[0].pid)
    assert list(job.folder.iterdir()) == [job.work_folder] and not cleanup.temp_folder(job).exists()


def test_deleting_ends_the_process_and_leaves_no_folder(run, job, children):
    def delete():
        Job.objects.all().delete()
        job.work_folder.mkdir(parents=True)

    started = children(FOREVER, delete)
    run(job)
    assert not psutil.pid_exists(started[0].pid) and not job.folder.exists()


def test_a_worker_that_stops_requeues_its_job_without_counting_a_crash(run, job, children):
    children(FOREVER, node.stopping.set)
    run(job)
    job.refresh_from_db()
    assert (job.state, job.crashes) == ("queued", 0)


def test_an_analysis_runs_while_training_does_but_a_second_training_waits(run, job, member, children):
    def deliver_the_others():
        if len(started) == 1:
            run(trainings[1])
            run(job)
        else:
            running.extend(Job.objects.filter(state="running").values_list("kind", flat=True))
            node.stopping.set()

    trainings = [services.submit(member.user, Kind.TRAINING, {}) for _ in range(2)]
    running, started = [], children(FOREVER, deliver_the_others)
    run(trainings[0])
    assert sorted(running) == ["analysis", "training"]


def test_messages_that_come_early_or_twice_change_neither_the_turns_nor_the_attempts(run, member, outsider, children):
    def finish():
        order.append(running := Job.objects.get(state="running"))
        lifecycle.publish(running, [], lambda: None)

    first, second, other = (services.submit(client.user, Kind.ANALYSIS, {}) for client in (member, member, outsider))
    order = []
    children("pass", finish)
    for job in (second, second, first, other):
        run(job)
    assert order == [first, other, second]
