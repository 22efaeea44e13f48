"""Reviews and comments."""

from typing import Any, cast
from uuid import UUID

import django_filters as filters
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from ml.analysis.review import EpisodeReview, Remark
from webapp.api import TeamViewSet
from webapp.cases.models import Case
from webapp.errors import Conflict
from webapp.jobs.models import Job
from webapp.reviews import findings, forms, services
from webapp.reviews.models import VERDICTS


def analysis_of(case: Case, pk: UUID | None) -> Job:
    if pk:
        return get_object_or_404(findings.analyses(case), pk=pk)
    if not (analysis := findings.analyses(case).first()):
        raise Conflict("No analysis of this case has succeeded yet. Ask again once its job has.")
    return analysis


def query(request: Request, form: type[serializers.Serializer]) -> dict[str, Any]:
    bound = form(data=request.query_params)
    bound.is_valid(raise_exception=True)
    return bound.validated_data


class _AsResult(serializers.Serializer):
    def to_representation(self, instance: Any) -> dict[str, Any]:
        return instance.as_result().model_dump(mode="json")


class CommentFilter(filters.FilterSet):
    case = filters.UUIDFilter("case_id")


class ReviewFilter(CommentFilter):
    verdict = filters.ChoiceFilter(choices=VERDICTS)


@extend_schema(responses=EpisodeReview)
class ReviewViewSet(TeamViewSet):
    """People's verdicts. A case's `episodes` shows them beside the model's findings."""

    queryset = findings.REVIEWS
    serializer_class = _AsResult
    filterset_class = ReviewFilter

    @extend_schema(request=forms.ReviewForm, responses={201: EpisodeReview})
    def create(self, request: Request) -> Response:
        """Judges or trims an episode, or adds one. The answer is 409 if the episode has been reviewed."""
        given = self.read(forms.ReviewForm)
        job = get_object_or_404(Job.objects.restrict(self.user).exclude(case=None), pk=given.pop("analysis"))
        return self.answer(services.create_review(self.user, analysis_of(cast(Case, job.case), job.pk), **given), 201)

    @extend_schema(request=forms.ReviewChangeForm)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Changes what is given. `version` is required."""
        review, given = self.get_object(), self.read(forms.ReviewChangeForm)
        analysis = analysis_of(review.case, given.pop("analysis", None))
        return self.answer(services.change_review(self.user, review, analysis, **given))

    @extend_schema(parameters=[forms.VersionQuery], responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Its comments stay, as comments on the case."""
        services.delete_review(self.get_object(), **query(request, forms.VersionQuery))
        return Response(status=204)


@extend_schema(responses=Remark)
class CommentViewSet(TeamViewSet):
    queryset = findings.COMMENTS
    serializer_class = _AsResult
    filterset_class = CommentFilter

    @extend_schema(request=forms.CommentForm, responses={201: Remark})
    def create(self, request: Request) -> Response:
        given = self.read(forms.CommentForm)
        case = get_object_or_404(Case.objects.restrict(self.user), pk=given.pop("case"))
        analysis = analysis_of(case, given.pop("analysis", None))
        return self.answer(services.comment(self.user, analysis, **given), 201)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        comment = self.get_object()
        if comment.created_by != self.user and not self.user.is_admin:
            raise PermissionDenied("Only its author or an admin may delete a comment.")
        comment.delete()
        return Response(status=204)
