from datetime import timedelta

from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from webapp.jobs import services, tasks
from webapp.jobs.models import QUEUES, Kind, Worker
from workers import lifecycle, presence


def ids(client, query):
    return {job["id"] for job in client.get(f"/api/v1/jobs/?{query}").json()["results"]}


def test_jobs_are_filtered(admin, clip):
    case = admin.case(clip)
    services.cancel(training := services.submit(admin.user, Kind.TRAINING, {}))
    analysis, training = case["job"]["id"], str(training.pk)
    assert ids(admin, "state=queued") == ids(admin, f"case={case['id']}") == ids(admin, "queue=analysis") == {analysis}
    assert ids(admin, "kind=training&kind=render") == {training}
    assert ids(admin, "state=queued&state=cancelled") == {analysis, training}
    assert ids(admin, "created_before=2000-01-01T00:00:00Z") == set()
    assert admin.get("/api/v1/jobs/?state=done").status_code == 400


def test_a_member_cannot_touch_a_job_that_is_not_a_cases(admin, member):
    url = f"/api/v1/jobs/{services.submit(admin.user, Kind.TRAINING, {}).pk}/"
    answers = [member.post(f"{url}cancel/"), member.post(f"{url}resume/"), member.delete(url), admin.delete(url)]
    assert [answer.status_code for answer in answers] == [403, 403, 403, 204]


def test_the_log_records_each_step_and_keeps_the_error_of_a_resumed_job(member, outsider, clip):
    job = member.case(clip)["job"]
    lifecycle.fail(lifecycle.claim("analysis", "first"), "Jane Doe.mp4: damaged")
    member.call(f"jobs/{job['id']}/resume")
    member.finished(job)
    lines = member.read(f"jobs/{job['id']}/log")["results"]
    assert [(line["attempt"], line["worker"], line["text"]) for line in lines] == [
        (1, "first", "Began."),
        (1, "first", "Failed."),
        (1, "", "Resumed."),
        (2, "test", "Began again, from its last checkpoint."),
        (2, "test", "Succeeded."),
    ]
    member.force_login(member.user)
    assert [line["error"] for line in lines] == [None, None, "Jane Doe.mp4: damaged", None, None]
    assert "It had failed: Jane Doe.mp4: damaged" in member.get(f"/jobs/{job['id']}/").text
    assert outsider.get(f"/api/v1/jobs/{job['id']}/log/").status_code == 404


def test_the_admin_of_the_site_sees_each_worker_and_what_it_runs(admin, member):
    def workers():
        with CaptureQueriesContext(connection) as queries:
            return {row["name"]: row for row in admin.read("workers")["results"]}, len(queries)

    admin.user.is_superuser = True
    admin.user.save()
    presence.mark_alive("busy", ["analysis"])
    workers()
    _, few = workers()
    for name, hours in (("silent", 1), ("long gone", 25)):
        presence.mark_alive(name, ["training"])
        Worker.objects.filter(name=name).update(last_seen=timezone.now() - timedelta(hours=hours))
    tasks.delete_dead_workers()
    job = services.submit(member.user, Kind.ANALYSIS, {})
    lifecycle.claim("analysis", "busy")
    listed, queries = workers()
    assert {name: row["is_alive"] for name, row in listed.items()} == {"busy": True, "silent": False}
    assert [(run["id"], run["team"]) for run in listed["busy"]["jobs"]] == [(str(job.pk), "theatre")]
    assert queries == few and member.get("/api/v1/workers/").status_code == 403


def test_every_kind_has_a_served_queue_and_needs_no_migration():
    assert {kind.queue for kind in Kind} <= set(QUEUES)
    call_command("makemigrations", "jobs", check=True, dry_run=True, verbosity=0)
