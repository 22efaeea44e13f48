from django.utils import timezone

from webapp.jobs.models import QUEUES, Job, Worker
from workers import lifecycle


def page(script, url):
    script.force_login(script.user)
    answer = script.get(url)
    assert answer.status_code == 200
    return answer.content.decode()


def test_running_jobs_come_first_and_only_those_who_may_get_buttons(admin, member, viewer, clip, dataset):
    first, second = (member.case(clip, name=name)["job"]["id"] for name in ("<b>first</b>", "second"))
    lifecycle.claim("analysis", "box")
    training = admin.call("trainings", datasets=[dataset["id"]]).json()["id"]
    shown = page(admin, "/jobs/")
    assert shown.index(first) < shown.index(training) < shown.index(second) and "<b>first" not in shown
    for script, cancellable in ((admin, {first, second, training}), (member, {first, second}), (viewer, set())):
        shown = page(script, "/jobs/")
        assert {pk for pk in (first, second, training) if f"{pk}/cancel/" in shown} == cancellable
    assert second not in page(member, "/jobs/?state=running") and "No job matches" in page(member, "/jobs/?kind=clip")


def test_a_job_says_why_it_waits_or_failed(member, clip):
    url = f"/jobs/{member.case(clip)['job']['id']}/"
    assert "trocar worker --queue analysis" in page(member, url)
    now = timezone.now()
    Worker.objects.create(name="box", queues=QUEUES, device="NVIDIA L4", started_at=now, last_seen=now)
    assert "It is queued, with no other" in page(member, url)
    lifecycle.fail(lifecycle.claim("analysis", "box"), "The disk is <full>.")
    shown = page(member, url)
    assert all(text in shown for text in ("The disk is &lt;full&gt;.", "NVIDIA L4", "Began.", "/resume/"))


def test_the_site_s_admin_sees_what_workers_do_for_other_teams_but_not_to_which_case(admin, outsider, clip):
    assert "No worker is running" in page(admin, "/workers/")
    outsider.case(clip)
    Worker.objects.create(name="box", queues=QUEUES, started_at=timezone.now(), last_seen=timezone.now())
    lifecycle.claim("analysis", "box")
    shown = page(admin, "/workers/")
    assert "for elsewhere" in shown and "Jane" not in shown and str(Job.objects.get().pk) not in shown
    assert "No jobs yet" in page(admin, "/jobs/")
