"""What can be read and made from one analysis of a case."""

from typing import Any

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from ml.analysis.report.still import MAX_KEY_FRAME_OFFSET_S
from ml.analysis.report.timeline import Timeline
from ml.analysis.report.types import Descriptors
from ml.analysis.review import ReviewedEpisode
from ml.errors import BadInput
from webapp.cases.models import Case
from webapp.core import trail
from webapp.core.api import TeamViewSet, sends_a_file
from webapp.core.downloads import TYPES
from webapp.core.permissions import AnyRole
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job
from webapp.reviews import findings, forms, services, stored
from webapp.reviews.exports import EXPORTS
from webapp.reviews.findings import analysis_of

A_JOB = {200: JobSerializer, 201: JobSerializer}


class AnalysisFilesViewSet(TeamViewSet):
    queryset = Case.objects.all()
    filter_backends = []

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, FileNotFoundError):
            exc = NotFound("A file of this analysis is missing. Analyse the case again, or run `trocar doctor`.")
        return super().handle_exception(exc)


class ResultsViewSet(AnalysisFilesViewSet):
    serializer_class = JobSerializer

    @extend_schema(parameters=[forms.EpisodesQuery], responses=ReviewedEpisode)
    def list(self, request: Request, pk: str) -> Response:
        """The model's episodes and people's, each with its review, in order of start."""
        analysis, given = self._asked(forms.EpisodesQuery)
        entries = findings.with_figures(analysis, findings.episodes(analysis))
        page = self.paginate_queryset([e for e in entries if given.get("verdict") in (None, e.verdict)]) or []
        return self.get_paginated_response([entry.model_dump(mode="json") for entry in page])

    @extend_schema(parameters=[forms.Which], responses=Timeline)
    def timeline(self, request: Request, pk: str) -> Response:
        """Blood and instruments over the whole case, in at most 16,384 points."""
        return Response(stored.timeline(self._asked(forms.Which)[0]).model_dump())

    @extend_schema(parameters=[forms.SpanQuery], responses=Descriptors)
    def figures(self, request: Request, pk: str) -> Response:
        """The descriptors of all blood in view between two times."""
        analysis, given = self._asked(forms.SpanQuery)
        start_s, end_s = services.checked_span(analysis, **given)
        if end_s - start_s > forms.LONGEST_MEASURED_S:
            raise BadInput(f"Figures are given for at most {forms.LONGEST_MEASURED_S // 60} minutes at a time.")
        return Response(stored.figures(analysis, start_s, end_s).model_dump())

    @extend_schema(parameters=[forms.MomentQuery], responses={(200, "image/jpeg"): OpenApiTypes.BINARY, 204: None})
    def key_frame(self, request: Request, pk: str) -> HttpResponse:
        """The kept picture nearest a moment, with its blood outlined; 204 if none was kept within 5 s."""
        analysis, given = self._asked(forms.MomentQuery)
        if "time_s" in given:
            picture = stored.key_frame(analysis, given["time_s"], MAX_KEY_FRAME_OFFSET_S)
        else:
            picture = stored.key_frame(analysis, analysis.findings.outline["key_s"] or 0)
        return HttpResponse(picture, content_type="image/jpeg") if picture else HttpResponse(status=204)

    @sends_a_file
    @extend_schema(parameters=[forms.Which, OpenApiParameter("name", str, "path", enum=[*EXPORTS])])
    def export(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """A result with the review in it. The job's own `files` hold the model's findings alone."""
        if name not in EXPORTS:
            raise Http404
        analysis, _ = self._asked(forms.Which)
        trail.note(request, detail=f"reviewed {name}")
        return StreamingHttpResponse(
            EXPORTS[name](analysis),
            content_type=TYPES.guess_type(name)[0],
            headers={"Content-Disposition": content_disposition_header(True, name)},
        )

    @extend_schema(request=forms.ClipForm, responses=A_JOB)
    def clip(self, request: Request, pk: str) -> Response:
        """Queues a job that makes `clip.mp4`, or gives the one that has been asked for before."""
        case, given = self.get_object(), self.read(forms.ClipForm)
        job, is_new = services.clip(self.user, analysis_of(case, given.pop("analysis", None)), **given)
        return self.answer(job, 201 if is_new else 200)

    @extend_schema(request=forms.PlainCopyForm, responses=A_JOB)
    def plain_copy(self, request: Request, pk: str) -> Response:
        """Likewise for `plain.mp4`: the whole case with no overlay, blurred outside the body."""
        case, given = self.get_object(), self.read(forms.PlainCopyForm)
        job, is_new = services.plain_copy(self.user, analysis_of(case, given.get("analysis")))
        return self.answer(job, 201 if is_new else 200)

    def get_permissions(self) -> Any:
        """To turn the overlay off is to watch, which a viewer may."""
        return [AnyRole()] if self.action == "plain_copy" else super().get_permissions()

    def _asked(self, form: type[forms.Which]) -> tuple[Job, dict[str, Any]]:
        case, given = self.get_object(), self.query(form)
        return analysis_of(case, given.pop("analysis", None)), given
