import json
from functools import cached_property

import django_filters as filters
from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.analysis.store import ABOUT, FOLDER
from webapp.core import auditing, storage
from webapp.core.api import TeamViewSet, file_response_schema
from webapp.core.downloads import send_bytes, send_file
from webapp.core.errors import Conflict
from webapp.core.pagination import UtcDateTimeFilter
from webapp.core.permissions import AdminsWrite, SiteAdminsOnly
from webapp.jobs import services
from webapp.jobs.models import QUEUES, Job, Kind, LogLine, State, Worker, kinds

TITLED = ("report.pdf", "report.json", f"{FOLDER}/{ABOUT}")


def read_with_title(job: Job, name: str) -> bytes | None:
    """Return a report file with the case's title added, or None if the file is sent as stored.

    Stored files never contain the title, so that renaming a case leaves no trace of the old one.
    """
    if job.kind != Kind.ANALYSIS or name not in TITLED or not (title := job.case and job.case.title):
        return None
    stored = storage.read(job.files[name])
    if name.endswith(".json"):
        ending = "\n" if stored.endswith(b"\n") else ""
        return (json.dumps(json.loads(stored) | {"title": title}, indent=2) + ending).encode()
    from ml.analysis.report.pdf.stamp import stamp_title  # reportlab and its fonts would slow every start

    return stamp_title(stored, title)


class JobSerializer(serializers.ModelSerializer):
    files = serializers.SerializerMethodField(help_text="File name → URL.")
    pictures_withheld = serializers.BooleanField(
        help_text="Whether `files` omits an analysis's images until a redaction job has redrawn them."
    )

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "state", "progress", "seconds_left", "cancel_requested", "error", "files", "result"),
            *("params", "case", "dataset", "attempt", "created_at", "started_at", "finished_at", "pictures_withheld"),
        ]

    def get_files(self, job: Job) -> dict[str, str]:
        request = self.context["request"]
        return {name: reverse("api:job-file", [job.pk, name], request=request) for name in job.downloads}


class LogLineSerializer(serializers.ModelSerializer):
    error = serializers.CharField(allow_null=True, help_text="If a failed job was resumed, the error that it had.")

    class Meta:
        model = LogLine
        fields = ["at", "attempt", "worker", "text", "error"]


class JobFilter(filters.FilterSet):
    state = filters.MultipleChoiceFilter(choices=State.choices, distinct=False)
    kind = filters.MultipleChoiceFilter(choices=kinds(), distinct=False)
    queue = filters.ChoiceFilter(choices=[(queue, queue) for queue in QUEUES], method="filter_queue")
    case = filters.UUIDFilter("case_id")
    dataset = filters.UUIDFilter("dataset_id")
    created_after = UtcDateTimeFilter("created_at", "gte")
    created_before = UtcDateTimeFilter("created_at", "lt")

    def filter_queue(self, jobs: QuerySet[Job], name: str, queue: str) -> QuerySet[Job]:
        return jobs.filter(kind__in=Kind.of(queue))


class JobViewSet(TeamViewSet):
    queryset = Job.objects.filter(assists=None)
    serializer_class = JobSerializer
    filterset_class = JobFilter

    @extend_schema(responses=LogLineSerializer(many=True), filters=False)
    @action(detail=True)
    def log(self, request: Request, pk: str) -> Response:
        """Return the job's log, oldest line first."""
        lines = self.paginate_queryset(self.get_object().log.all())
        return self.get_paginated_response(LogLineSerializer(lines, many=True).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop a job, and keep its checkpoints."""
        services.cancel(job := self._get_editable_job())
        return self.respond(job)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Queue a failed or cancelled job again. It continues from its last checkpoint."""
        services.resume(job := self._get_editable_job())
        return self.respond(job)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a job and its files. A model, generator or dataset that it created is kept."""
        job = self._get_editable_job()
        if job.kind in (Kind.ANALYSIS, Kind.DATASET_CHECK):
            raise Conflict("This job is deleted with its case or dataset.")
        job.delete()
        return Response(status=204)

    @file_response_schema
    def file(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """Download one of the job's `files`. Range requests are supported."""
        if not (path := (job := self.get_object()).downloads.get(name)):
            services.require_pictures(job)
            raise Http404
        auditing.annotate(request, detail=name)
        try:
            titled = read_with_title(job, name)
        except FileNotFoundError:
            raise Http404 from None
        saved_as = job.download_name(name)
        return send_bytes(request, titled, saved_as) if titled else send_file(request, path, saved_as)

    def _get_editable_job(self) -> Job:
        job = self.get_object()
        if not job.case_id and not self.user.is_admin:  # any member may change a case's jobs
            raise PermissionDenied(AdminsWrite.message)
        return job


class RunningSerializer(serializers.ModelSerializer):
    team = serializers.CharField(source="team.name")

    class Meta:
        model = Job
        fields = ["id", "kind", "team", "progress", "started_at"]


class WorkerSerializer(serializers.ModelSerializer):
    queues = serializers.ListField(child=serializers.CharField())
    is_alive = serializers.BooleanField()
    jobs = serializers.SerializerMethodField(help_text="The jobs that the worker is running.")

    class Meta:
        model = Worker
        fields = ["name", "queues", "device", "version", "started_at", "last_seen", "is_alive", "jobs"]

    @extend_schema_field(RunningSerializer(many=True))
    def get_jobs(self, worker: Worker) -> object:
        return RunningSerializer(self._running[worker.name], many=True).data

    @cached_property
    def _running(self) -> dict[str, list[Job]]:
        """The running jobs by worker. Cached, so that a list of workers needs only one query."""
        return services.running_by_worker()


class WorkerViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """The running workers, and workers that stopped responding in the last day."""

    queryset = Worker.objects.all()
    serializer_class = WorkerSerializer
    permission_classes = [SiteAdminsOnly]
