"""The API for reviews, comments and a case's reviewed results."""

from typing import Any, cast

import django_filters as filters
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from ml.analysis.overlay.outline import MAX_KEY_FRAME_OFFSET_S
from ml.analysis.report.curves import Timeline
from ml.analysis.report.types import Descriptors
from ml.analysis.review import EpisodeReview, Remark, ReviewedEpisode
from ml.errors import BadInput
from ml.video.limits import MAX_SECONDS
from webapp.cases.models import Case
from webapp.core import auditing
from webapp.core.api import InputSerializer, TeamViewSet, file_response_schema
from webapp.core.downloads import MIME_TYPES
from webapp.core.permissions import AnyRole
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job
from webapp.reviews import findings, services, stored
from webapp.reviews.exports import EXPORTS
from webapp.reviews.findings import analysis_of
from webapp.reviews.models import COMMENT_LENGTH, VERDICTS, Comment

MAX_MEASURED_S = 600
JOB_RESPONSES = {200: JobSerializer, 201: JobSerializer}


class SecondsField(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_SECONDS, **options)

    def to_internal_value(self, data: Any) -> float:
        if (seconds := super().to_internal_value(data)) != seconds:  # "nan" passes both limits
            self.fail("invalid")
        return seconds


class AnalysisQuery(serializers.Serializer):
    analysis = serializers.UUIDField(required=False, help_text="An analysis's job id. Default: the one shown.")


class EpisodesQuery(AnalysisQuery):
    verdict = serializers.ChoiceField(VERDICTS, required=False)


class TimeQuery(AnalysisQuery):
    time_s = SecondsField(required=False, help_text="Default: the peak of the top-ranked episode, or of all blood.")


class TimeRangeQuery(AnalysisQuery):
    start_s = SecondsField()
    end_s = SecondsField(help_text=f"At most {MAX_MEASURED_S} s after the start.")


class VersionQuery(serializers.Serializer):
    version = serializers.IntegerField(help_text="The review's version. If it is out of date: status 409.")


class PlainCopyFormSerializer(InputSerializer, AnalysisQuery):
    pass


class ClipFormSerializer(InputSerializer, TimeRangeQuery):
    overlay = serializers.BooleanField(default=True)


class ReviewFormSerializer(InputSerializer):
    analysis = serializers.UUIDField(help_text="The id of an analysis's job.")
    episode = serializers.IntegerField(default=None, allow_null=True, help_text="Its number. Omit it to add one.")
    verdict = serializers.ChoiceField(VERDICTS, default="confirmed")
    start_s = SecondsField(required=False, allow_null=True)
    end_s = SecondsField(required=False, allow_null=True)
    allow_overlap = serializers.BooleanField(default=False, help_text="Add it even if it overlaps an added episode.")


class ReviewChangeFormSerializer(InputSerializer, AnalysisQuery, VersionQuery):
    verdict = serializers.ChoiceField(VERDICTS, required=False)
    start_s = SecondsField(required=False, allow_null=True, help_text="Set both to null to restore the model's times.")
    end_s = SecondsField(required=False, allow_null=True)


class CommentFormSerializer(InputSerializer, AnalysisQuery):
    """A new comment. Without `episode` or `review`, it is about the whole case."""

    case = serializers.UUIDField()
    text = serializers.CharField(max_length=COMMENT_LENGTH)
    episode = serializers.IntegerField(default=None, allow_null=True, help_text="The episode's number.")
    review = serializers.UUIDField(default=None, allow_null=True, help_text="For an episode that has no number.")
    time_s = SecondsField(default=None, allow_null=True)


class _ResultSerializer(serializers.Serializer):
    def to_representation(self, instance: Any) -> dict[str, Any]:
        return instance.as_result().model_dump(mode="json")


class CaseIdFilter(filters.FilterSet):
    case = filters.UUIDFilter("case_id")


class ReviewFilter(CaseIdFilter):
    verdict = filters.ChoiceFilter(choices=VERDICTS)


@extend_schema(responses=EpisodeReview)
class ReviewViewSet(TeamViewSet):
    """Users' verdicts on episodes. A case's `episodes` endpoint shows them beside the model's findings."""

    queryset = findings.REVIEWS
    serializer_class = _ResultSerializer
    filterset_class = ReviewFilter

    @extend_schema(request=ReviewFormSerializer, responses={201: EpisodeReview})
    def create(self, request: Request) -> Response:
        """Judge, trim or add an episode. The status is 409 if it has already been reviewed or added."""
        data = self.validate_body(ReviewFormSerializer)
        job = get_object_or_404(Job.objects.restrict(self.user).exclude(case=None), pk=data.pop("analysis"))
        return self.respond(services.create_review(self.user, analysis_of(cast(Case, job.case), job.pk), **data), 201)

    @extend_schema(request=ReviewChangeFormSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the given fields. `version` is required."""
        review, data = self.get_object(), self.validate_body(ReviewChangeFormSerializer)
        analysis = analysis_of(review.case, data.pop("analysis", None))
        return self.respond(services.change_review(self.user, review, analysis, **data))

    @extend_schema(parameters=[VersionQuery], responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the review. Its comments are kept as comments on the case."""
        services.delete_review(self.get_object(), **self.validate_query(VersionQuery))
        return Response(status=204)


@extend_schema_view(list=extend_schema(responses=Remark), retrieve=extend_schema(responses=Remark))
class CommentViewSet(mixins.DestroyModelMixin, TeamViewSet):
    queryset = findings.COMMENTS
    serializer_class = _ResultSerializer
    filterset_class = CaseIdFilter

    @extend_schema(request=CommentFormSerializer, responses={201: Remark})
    def create(self, request: Request) -> Response:
        data = self.validate_body(CommentFormSerializer)
        case = get_object_or_404(Case.objects.restrict(self.user), pk=data.pop("case"))
        analysis = analysis_of(case, data.pop("analysis", None))
        return self.respond(services.add_comment(self.user, analysis, **data), 201)

    def perform_destroy(self, instance: Comment) -> None:
        if instance.created_by != self.user and not self.user.is_admin:
            raise PermissionDenied("Only its author or an admin may delete a comment.")
        instance.delete()


class AnalysisFilesViewSet(TeamViewSet):
    queryset = Case.objects.all()
    filter_backends = []

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, FileNotFoundError):
            exc = NotFound("A file of this analysis is missing. Analyse the case again, or run `trocar doctor`.")
        return super().handle_exception(exc)


class ResultsViewSet(AnalysisFilesViewSet):
    serializer_class = JobSerializer

    @extend_schema(parameters=[EpisodesQuery], responses=ReviewedEpisode)
    def list(self, request: Request, pk: str) -> Response:
        """List the detected and the added episodes with their reviews, in order of start."""
        analysis, data = self._parse_query(EpisodesQuery)
        entries = findings.measured_episodes(analysis)
        page = self.paginate_queryset([e for e in entries if data.get("verdict") in (None, e.verdict)]) or []
        return self.get_paginated_response([entry.model_dump(mode="json") for entry in page])

    @extend_schema(parameters=[AnalysisQuery], responses=Timeline)
    def timeline(self, request: Request, pk: str) -> Response:
        """Return the blood and instrument curves of the whole case, in at most 16,384 points."""
        return Response(stored.timeline(self._parse_query(AnalysisQuery)[0]).model_dump())

    @extend_schema(parameters=[TimeRangeQuery], responses=Descriptors)
    def figures(self, request: Request, pk: str) -> Response:
        """Return the descriptors of all blood in view between two times."""
        analysis, data = self._parse_query(TimeRangeQuery)
        start_s, end_s = services.clean_time_range(analysis, **data)
        if end_s - start_s > MAX_MEASURED_S:
            raise BadInput(f"Figures are given for at most {MAX_MEASURED_S // 60} minutes at a time.")
        return Response(stored.measure_range(analysis, start_s, end_s).model_dump())

    @extend_schema(parameters=[TimeQuery], responses={(200, "image/jpeg"): OpenApiTypes.BINARY, 204: None})
    def key_frame(self, request: Request, pk: str) -> HttpResponse:
        """Return the stored frame nearest a time, with blood outlined. The status is 204 if none is within 5 s."""
        analysis, data = self._parse_query(TimeQuery)
        if "time_s" in data:
            jpeg = stored.key_frame(analysis, data["time_s"], MAX_KEY_FRAME_OFFSET_S)
        else:
            jpeg = stored.key_frame(analysis, analysis.findings.outline["key_s"] or 0)
        return HttpResponse(jpeg, content_type="image/jpeg") if jpeg else HttpResponse(status=204)

    @file_response_schema
    @extend_schema(parameters=[AnalysisQuery, OpenApiParameter("name", str, "path", enum=[*EXPORTS])])
    def export(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """Download a result that includes the review. The job's own `files` hold only the model's findings."""
        if name not in EXPORTS:
            raise Http404
        analysis, _ = self._parse_query(AnalysisQuery)
        auditing.annotate(request, detail=f"reviewed {name}")
        return StreamingHttpResponse(
            EXPORTS[name](analysis),
            content_type=MIME_TYPES.guess_type(name)[0],
            headers={"Content-Disposition": content_disposition_header(True, name)},
        )

    @extend_schema(request=ClipFormSerializer, responses=JOB_RESPONSES)
    def clip(self, request: Request, pk: str) -> Response:
        """Queue a job that makes `clip.mp4`, or return the existing job for the same clip."""
        case, data = self.get_object(), self.validate_body(ClipFormSerializer)
        job, is_new = services.request_clip(self.user, analysis_of(case, data.pop("analysis", None)), **data)
        return self.respond(job, 201 if is_new else 200)

    @extend_schema(request=PlainCopyFormSerializer, responses=JOB_RESPONSES)
    def plain_copy(self, request: Request, pk: str) -> Response:
        """Queue or return the job that makes `plain.mp4`: the whole case, redacted and with no overlay."""
        case, data = self.get_object(), self.validate_body(PlainCopyFormSerializer)
        job, is_new = services.request_plain_copy(self.user, analysis_of(case, data.get("analysis")))
        return self.respond(job, 201 if is_new else 200)

    def get_permissions(self) -> Any:
        """Let viewers request the plain copy, which the page needs to play the video without its overlay."""
        return [AnyRole()] if self.action == "plain_copy" else super().get_permissions()

    def _parse_query(self, serializer: type[AnalysisQuery]) -> tuple[Job, dict[str, Any]]:
        case, data = self.get_object(), self.validate_query(serializer)
        return analysis_of(case, data.pop("analysis", None)), data
