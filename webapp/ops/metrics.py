"""Prometheus metrics. They are read from the database, so they cover a whole cluster and survive a restart.

No label names a team, a person, a case or a machine.
"""

import shutil
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, F, QuerySet, Sum
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from webapp.accounts.models import User
from webapp.cases.models import Case, Part
from webapp.core import auditing
from webapp.core.api import TeamViewSet
from webapp.core.pages import get_user
from webapp.core.permissions import AdminsOnly
from webapp.jobs.models import Job, Kind, State, Worker
from webapp.jobs.services import QueueStats, get_queue_stats
from webapp.ops.releases import RELEASE

RECENT = timedelta(hours=1)


class SiteCollector(Collector):
    """Collects the metrics of the user's team or, for a site admin, of all teams and machines."""

    def __init__(self, user: User) -> None:
        self._user = user

    def collect(self) -> Iterator[Metric]:
        is_site_admin = self._user.is_superuser
        jobs = Job.objects.all() if is_site_admin else Job.objects.restrict(self._user)
        cases = Case.objects.all() if is_site_admin else Case.objects.restrict(self._user)
        yield _gauge("info", "The running release.", "version", [(RELEASE, 1)])
        yield from _case_metrics(cases)
        yield from _job_metrics(jobs.filter(assists=None).order_by())
        yield from _queue_metrics(stats := get_queue_stats(jobs))
        if is_site_admin:
            yield from _machine_metrics(stats)


def _case_metrics(cases: QuerySet[Case]) -> Iterator[Metric]:
    sums = Part.objects.filter(case__in=cases).aggregate(size=Sum("size", default=0), s=Sum("duration_s", default=0))
    yield GaugeMetricFamily("trocar_cases", "Cases.", cases.count())
    yield GaugeMetricFamily("trocar_recording_bytes", "Total size of the recordings.", sums["size"])
    yield GaugeMetricFamily("trocar_recording_seconds", "Total duration, where files state it.", sums["s"])


def _job_metrics(jobs: QuerySet[Job]) -> Iterator[Metric]:
    recent = jobs.filter(finished_at__gt=timezone.now() - RECENT)
    for name, description, rows, states in (
        ("jobs", "Jobs.", jobs, State.values),
        ("recent_jobs", "Jobs that ended in the last hour.", recent, [State.SUCCEEDED, State.FAILED, State.CANCELLED]),
    ):
        counts = {(kind, state): n for kind, state, n in rows.values_list("kind", "state").annotate(Count("pk"))}
        gauge = GaugeMetricFamily(f"trocar_{name}", description, labels=["kind", "state"])
        for labels in ((kind, state) for kind in Kind if kind != Kind.ASSISTANCE for state in states):
            gauge.add_metric(labels, counts.get(labels, 0))
        yield gauge
    succeeded = recent.filter(state=State.SUCCEEDED).values_list("kind")
    durations = succeeded.annotate(sum=Sum(F("finished_at") - F("started_at")))
    seconds = [(kind, time.total_seconds()) for kind, time in durations if time is not None]
    yield _gauge("recent_job_seconds", "Total run time of recent successful jobs.", "kind", seconds)


def _queue_metrics(stats: list[QueueStats]) -> Iterator[Metric]:
    now = timezone.now()
    waits = [(queue.name, (now - (queue.oldest or now)).total_seconds()) for queue in stats]
    yield _gauge("queue_length", "Queued jobs.", "queue", [(queue.name, queue.queued) for queue in stats])
    yield _gauge("queue_oldest_seconds", "The age of the oldest queued job.", "queue", waits)


def _machine_metrics(stats: list[QueueStats]) -> Iterator[Metric]:
    silent = sum(not worker.is_alive for worker in Worker.objects.all())
    disk = shutil.disk_usage(settings.FILES_DIR)
    yield _gauge("queue_workers", "Live workers.", "queue", [(queue.name, len(queue.workers)) for queue in stats])
    yield GaugeMetricFamily("trocar_silent_workers", "Workers that stopped responding in the last day.", silent)
    yield GaugeMetricFamily("trocar_disk_free_bytes", "Free space on the site's disk.", disk.free)
    yield GaugeMetricFamily("trocar_disk_size_bytes", "Size of the site's disk.", disk.total)


def _gauge(name: str, description: str, label: str, values: Iterable[tuple[str, float]]) -> Metric:
    gauge = GaugeMetricFamily(f"trocar_{name}", description, labels=[label])
    for text, value in values:
        gauge.add_metric([text], value)
    return gauge


class MetricsView(APIView):
    permission_classes = [AdminsOnly]
    content_negotiation_class = TeamViewSet.content_negotiation_class

    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        """Return Prometheus metrics: the team's for a team admin, and the whole site's for a site admin."""
        auditing.skip(request)
        return HttpResponse(generate_latest(SiteCollector(get_user(request))), content_type=CONTENT_TYPE_PLAIN_0_0_4)
