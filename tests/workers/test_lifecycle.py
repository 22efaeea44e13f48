import errno
from types import SimpleNamespace

import pytest
from django.utils import timezone

from webapp.errors import Conflict
from webapp.jobs import services
from webapp.jobs.models import Job, Kind
from workers import attempt, lifecycle
from workers.kinds import analysis
from workers.runner import Runner


def submit(client, kind=Kind.ANALYSIS):
    return services.submit(client.user, kind, {})


def row(job):
    return Job.objects.get(pk=job.pk)


def fall_silent():
    Job.objects.update(heartbeat_at=timezone.now() - 2 * lifecycle.SILENCE)
    Runner("sweeper", ["analysis"]).sweep()


def finish(job, text):
    job.out_folder.mkdir(parents=True)
    (job.out_folder / "result.txt").write_text(text)
    lifecycle.publish(job, lambda: {"by": text})
    lifecycle.tidy(job)


def test_teams_take_turns(member, outsider):
    many, few = [submit(member) for _ in range(3)], [submit(outsider) for _ in range(2)]
    assert [lifecycle.claim("analysis", "w") for _ in range(6)] == [many[0], few[0], many[1], few[1], many[2], None]


def test_two_workers_that_see_one_job_do_not_both_get_it(member, monkeypatch):
    seen = iter([row(job := submit(member)), row(job), None])
    monkeypatch.setattr(lifecycle, "waiting", lambda queue: SimpleNamespace(first=lambda: next(seen)))
    assert [lifecycle.claim("analysis", name) for name in "ab"] == [job, None]


def test_a_worker_that_was_presumed_dead_cannot_touch_its_successor(member):
    job = submit(member)
    dead = lifecycle.claim("analysis", "a")
    fall_silent()
    successor = lifecycle.claim("analysis", "b")
    assert not lifecycle.beat(dead) and lifecycle.beat(successor)
    lifecycle.fail(dead, "late")
    finish(dead, "dead")
    assert row(job).state == "running"
    finish(successor, "successor")
    finish(dead, "dead")
    assert (row(job).result, row(job).files["result.txt"].read_text()) == ({"by": "successor"}, "successor")
    assert list(job.folder.iterdir()) == [successor.out_folder]


def test_a_job_that_beats_is_left_alone(member):
    job = submit(member)
    lifecycle.claim("analysis", "a")
    Runner("sweeper", ["analysis"]).sweep()
    assert row(job).state == "running"


def test_a_lost_message_is_sent_again(member, monkeypatch):
    submit(member)
    monkeypatch.setattr("workers.runner.wake", (woken := []).append)
    Runner("sweeper", ["analysis", "training"]).sweep()
    assert woken == ["analysis"]


def test_a_job_is_accepted_while_the_broker_is_down(member, monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError

    monkeypatch.setattr("webapp.jobs.broker.celery.send_task", refuse)
    assert row(submit(member)).state == "queued"


def test_cancelling_wins_over_publishing_and_can_be_undone(member):
    job = submit(member)
    running = lifecycle.claim("analysis", "a")
    services.cancel(job)
    finish(running, "too late")
    fall_silent()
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
        lifecycle.publish(lifecycle.claim("analysis", "a"), lambda: 1 / 0)
    assert row(job).state == "running"


def test_a_full_disk_fails_the_job_with_advice(member, monkeypatch):
    def fill(job, progress):
        raise OSError(errno.ENOSPC, "No space left on device", str(job.folder))

    monkeypatch.setattr(analysis, "run", fill)
    assert member.finished({"id": submit(member).pk})["error"].startswith("The server's disk is full")


@pytest.mark.parametrize(("earlier", "reports"), [(0, [0, 0.1, 0.2, 0.3]), (0.5, [0, 0.4, 0.5, 0.6, 0.7])])
def test_the_time_left_follows_the_pace_and_not_the_leap_of_a_resumed_job(member, monkeypatch, earlier, reports):
    Job.objects.filter(pk=submit(member).pk).update(progress=earlier)
    report = attempt.Reporter(job := lifecycle.claim("analysis", "a"))
    monkeypatch.setattr(attempt, "time", SimpleNamespace(monotonic=iter(range(0, 99, 10)).__next__))
    for done in reports:
        report(done)
    assert (row(job).progress, row(job).seconds_left) == (done, round(100 * (1 - done)))
