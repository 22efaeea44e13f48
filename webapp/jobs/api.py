from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from webapp.api import AdminsWrite, TeamViewSet, sends_a_file
from webapp.downloads import send
from webapp.errors import Conflict
from webapp.jobs import services
from webapp.jobs.models import Job, Kind


class JobSerializer(serializers.ModelSerializer):
    files = serializers.SerializerMethodField(help_text="File name → URL.")

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "state", "progress", "seconds_left", "cancel_requested", "error", "files", "result"),
            *("params", "case", "dataset", "attempt", "created_at", "started_at", "finished_at"),
        ]

    def get_files(self, job: Job) -> dict[str, str]:
        return {name: reverse("api:job-file", [job.pk, name], request=self.context["request"]) for name in job.files}


class JobViewSet(TeamViewSet):
    queryset = Job.objects.filter(assists=None)
    serializer_class = JobSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stops a job, and keeps its checkpoints."""
        services.cancel(job := self._to_change())
        return self.answer(job)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Queues a failed or cancelled job again. It goes on from its last checkpoint."""
        services.resume(job := self._to_change())
        return self.answer(job)

    def destroy(self, request: Request, pk: str) -> Response:
        """Deletes a job with its files. A model, generator or dataset that it made stays."""
        job = self._to_change()
        if job.kind in (Kind.ANALYSIS, Kind.DATASET_CHECK):
            raise Conflict("This job is deleted with its case or dataset.")
        job.delete()
        return Response(status=204)

    @sends_a_file
    def file(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """One of the job's `files`. Range requests work."""
        if not (path := self.get_object().files.get(name)):
            raise Http404
        return send(request, path, path.name)

    def _to_change(self) -> Job:
        job = self.get_object()
        if job.kind != Kind.ANALYSIS and not self.user.is_admin:
            raise PermissionDenied(AdminsWrite.message)
        return job
