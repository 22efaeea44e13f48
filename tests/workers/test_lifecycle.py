import errno
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from django.conf import settings
from django.db import OperationalError
from django.utils import timezone

from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.jobs import services
from webapp.jobs.models import Job, Kind
from workers import attempt, cleanup, lifecycle, outages, tasks
from workers.kinds import analysis

pytestmark = pytest.mark.usefixtures("submitted")


def submit(client, kind=Kind.ANALYSIS):
    return services.submit(client.user, kind, {})


def row(job):
    return Job.objects.get(pk=job.pk)


def expire_heartbeats():
    Job.objects.exclude(heartbeat_at=None).update(heartbeat_at=timezone.now() - 2 * settings.SILENCE)
    with patch.object(tasks, "_can_trust_heartbeats", lambda: True):
        tasks.sweep()


def finish(job, text):
    storage.write(job.out_folder / "result.txt", text.encode())
    lifecycle.publish(job, ["result.txt"], lambda: {"by": text})
    cleanup.clean_up_attempt(job)


def stored_files(folder):
    return [file.path for file in storage.walk(folder)]


def test_teams_take_turns(member, outsider):
    many, few = [submit(member) for _ in range(3)], [submit(outsider) for _ in range(2)]
    assert [lifecycle.claim("analysis", "w") for _ in range(6)] == [many[0], few[0], many[1], few[1], many[2], None]


def test_fifty_videos_do_not_starve_the_one_of_a_team_that_is_busy_in_another_queue(member, outsider):
    submit(outsider)
    finish(lifecycle.claim("analysis", "w"), "earlier")
    for _ in range(50):
        submit(member)
    lifecycle.claim("analysis", "w")
    one, training = submit(outsider), submit(outsider, Kind.TRAINING)
    assert [lifecycle.claim(queue, "w") for queue in ("training", "analysis")] == [training, one]


def test_two_workers_that_see_one_job_do_not_both_get_it(member, monkeypatch):
    candidates = iter([row(job := submit(member)), row(job), None])
    monkeypatch.setattr(lifecycle, "next_job", lambda queue: next(candidates))
    assert [lifecycle.claim("analysis", name) for name in "ab"] == [job, None]


def test_a_worker_that_was_presumed_dead_cannot_touch_its_successor(member):
    job = submit(member)
    dead = lifecycle.claim("analysis", "a")
    expire_heartbeats()
    successor = lifecycle.claim("analysis", "b")
    assert not lifecycle.send_heartbeat(dead) and lifecycle.send_heartbeat(successor)
    lifecycle.fail(dead, "late")
    finish(dead, "dead")
    assert row(job).state == "running"
    finish(successor, "successor")
    finish(dead, "dead")
    assert (row(job).result, storage.read(row(job).files["result.txt"])) == ({"by": "successor"}, b"successor")
    assert stored_files(job.folder) == [successor.out_folder / "result.txt"]
    with pytest.raises(attempt.Superseded):
        attempt.ProgressReporter(dead)(0.5)


def test_a_job_with_a_fresh_heartbeat_is_left_alone(member):
    submit(member)
    lifecycle.claim("analysis", "a")
    assert lifecycle.expired_jobs() == []


def test_after_an_outage_the_workers_get_time_to_send_heartbeats(member, monkeypatch):
    job = submit(member)
    lifecycle.claim("analysis", "a")
    Job.objects.update(heartbeat_at=timezone.now() - 2 * settings.SILENCE)
    states = []
    monkeypatch.setattr("workers.tasks.time", SimpleNamespace(time=iter([100, 105, 400, 410, 420]).__next__))
    for _ in range(5):
        tasks.sweep()
        states.append(row(job).state)
    assert states == ["running"] * 4 + ["queued"]


def test_a_job_whose_message_was_lost_is_found(member, submitted):
    job = submit(member)
    tasks.sweep()
    assert submitted == [str(job.pk)]


@pytest.mark.parametrize("outcome", ["succeeded", "deleted", "silent"])
def test_what_a_killed_worker_left_is_removed(member, settings, outcome):
    submit(member)
    cleanup.prepare_attempt(job := lifecycle.claim("analysis", "a"))
    if outcome == "deleted":
        Job.objects.all().delete()
    for path in (checkpoint := job.work_folder / "checkpoint", result := job.out_folder / "result"):
        storage.write(path, b"x")
    if outcome == "succeeded":
        cleanup.clean_up_abandoned_attempts(grace=timedelta(seconds=-5))
        assert len(stored_files(job.folder)) == 2 and cleanup.temp_folder(job).exists()
        lifecycle.publish(job, ["result"], lambda: None)
    expire_heartbeats()
    cleanup.clean_up_abandoned_attempts(grace=timedelta(seconds=-5))
    assert stored_files(settings.FILES_DIR) == {"succeeded": [result], "deleted": [], "silent": [checkpoint]}[outcome]
    assert not cleanup.temp_folder(job).exists()


def test_hours_of_work_outlast_a_restart_of_the_database(member, monkeypatch):
    def result():
        if next(restarts):
            raise OperationalError
        return {"done": True}

    restarts = iter([True, False])
    monkeypatch.setattr(outages, "RETRY_INTERVAL_S", 0)
    monkeypatch.setattr(analysis, "run", lambda job, progress: result)
    job = member.finished({"id": submit(member).pk})
    assert (job["result"], job["attempt"]) == ({"done": True}, 1)


def test_a_job_is_accepted_while_the_broker_is_down(member, monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("webapp.celery.app.send_task", refuse)
    assert row(submit(member)).state == "queued"


def test_cancelling_wins_over_publishing_and_can_be_undone(member):
    job = submit(member)
    running = lifecycle.claim("analysis", "a")
    services.cancel(job)
    finish(running, "too late")
    expire_heartbeats()
    assert (row(job).state, row(job).files) == ("cancelled", {})
    services.resume(job)
    finish(lifecycle.claim("analysis", "a"), "resumed")
    assert row(job).result == {"by": "resumed"}
    for change in (services.cancel, services.resume):
        with pytest.raises(Conflict):
            change(job)


def test_a_queued_job_is_cancelled_at_once(member):
    services.cancel(job := submit(member))
    assert job.state == "cancelled" and lifecycle.claim("analysis", "a") is None


def test_a_job_whose_rows_cannot_be_added_is_not_published(member):
    job = submit(member)
    with pytest.raises(ZeroDivisionError):
        lifecycle.publish(lifecycle.claim("analysis", "a"), [], lambda: 1 / 0)
    assert row(job).state == "running"


def test_a_full_disk_fails_the_job_with_advice(member, monkeypatch):
    def fill(job, progress):
        raise OSError(errno.ENOSPC, "No space left on device", str(job.folder))

    monkeypatch.setattr(analysis, "run", fill)
    assert member.finished({"id": submit(member).pk})["error"].startswith("The server's disk is full")


@pytest.mark.parametrize(("earlier", "reports"), [(0, [0, 0.1, 0.2, 0.3]), (0.5, [0, 0.4, 0.5, 0.6, 0.7])])
def test_the_time_left_ignores_the_jump_in_progress_of_a_resumed_job(member, monkeypatch, earlier, reports):
    Job.objects.filter(pk=submit(member).pk).update(progress=earlier)
    report = attempt.ProgressReporter(job := lifecycle.claim("analysis", "a"))
    monkeypatch.setattr(attempt, "time", SimpleNamespace(monotonic=iter(range(0, 99, 10)).__next__))
    for done in reports:
        report(done)
    assert (row(job).progress, row(job).seconds_left) == (done, round(100 * (1 - done)))
