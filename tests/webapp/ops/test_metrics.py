from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from tests.webapp.fixtures import work
from webapp.audit.models import Entry
from webapp.jobs.models import QUEUES, Kind, State, Worker
from webapp.ops.releases import RELEASE

PROMETHEUS_ACCEPT = "application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.2"


def scrape(script):
    answer = script.get("/api/v1/metrics/", HTTP_ACCEPT=PROMETHEUS_ACCEPT)
    assert answer["Content-Type"].startswith("text/plain; version=0.0.4")
    families = text_string_to_metric_families(answer.content.decode())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_a_team_s_admin_gets_its_figures_alone_and_the_site_s_admin_the_totals(admin, outsider, clip):
    admin.case(clip)
    work()
    admin.case(clip), outsider.case(clip)
    Worker.objects.create(name="gpu-box", queues=["analysis"], started_at=timezone.now(), last_seen=timezone.now())
    entries = Entry.objects.count()
    site, team = scrape(admin), scrape(outsider)

    for key, totals, own in (
        (("trocar_cases",), 3, 1),
        (("trocar_recording_bytes",), 3 * clip.stat().st_size, clip.stat().st_size),
        (("trocar_jobs", "analysis", "succeeded"), 1, 0),
        (("trocar_recent_jobs", "analysis", "succeeded"), 1, 0),
        (("trocar_queue_length", "analysis"), 2, 1),
        (("trocar_queue_workers", "analysis"), 1, None),
        (("trocar_queue_workers", "training"), 0, None),
    ):
        assert (site[key], team.get(key)) == (totals, own), key
    assert site["trocar_recent_job_seconds", "analysis"] > 0 and site["trocar_queue_oldest_seconds", "analysis"] > 0
    assert ("trocar_disk_free_bytes",) in site.keys() - team.keys()
    assert {label for _, *labels in site for label in labels} <= {RELEASE, *Kind, *State, *QUEUES}
    assert Entry.objects.count() == entries


def test_only_admins_get_metrics(admin, member, client):
    assert member.get("/api/v1/metrics/").status_code == 403
    assert client.get("/api/v1/metrics/").status_code == 401
