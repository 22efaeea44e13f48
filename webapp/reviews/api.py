"""Reviews and comments."""

from typing import Any, cast

import django_filters as filters
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from ml.analysis.review import EpisodeReview, Remark
from webapp.cases.models import Case
from webapp.core.api import TeamViewSet
from webapp.jobs.models import Job
from webapp.reviews import findings, forms, services
from webapp.reviews.findings import analysis_of
from webapp.reviews.models import VERDICTS, Comment


class _AsResult(serializers.Serializer):
    def to_representation(self, instance: Any) -> dict[str, Any]:
        return instance.as_result().model_dump(mode="json")


class CaseIdFilter(filters.FilterSet):
    case = filters.UUIDFilter("case_id")


class ReviewFilter(CaseIdFilter):
    verdict = filters.ChoiceFilter(choices=VERDICTS)


class _OnACaseViewSet(TeamViewSet):
    serializer_class = _AsResult
    filterset_class = CaseIdFilter


@extend_schema(responses=EpisodeReview)
class ReviewViewSet(_OnACaseViewSet):
    """People's verdicts. A case's `episodes` shows them beside the model's findings."""

    queryset = findings.REVIEWS
    filterset_class = ReviewFilter

    @extend_schema(request=forms.ReviewForm, responses={201: EpisodeReview})
    def create(self, request: Request) -> Response:
        """Judges or trims an episode, or adds one. The answer is 409 if it has been reviewed, or added, before."""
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
        services.delete_review(self.get_object(), **self.query(forms.VersionQuery))
        return Response(status=204)


@extend_schema_view(list=extend_schema(responses=Remark), retrieve=extend_schema(responses=Remark))
class CommentViewSet(mixins.DestroyModelMixin, _OnACaseViewSet):
    queryset = findings.COMMENTS

    @extend_schema(request=forms.CommentForm, responses={201: Remark})
    def create(self, request: Request) -> Response:
        given = self.read(forms.CommentForm)
        case = get_object_or_404(Case.objects.restrict(self.user), pk=given.pop("case"))
        analysis = analysis_of(case, given.pop("analysis", None))
        return self.answer(services.comment(self.user, analysis, **given), 201)

    def perform_destroy(self, instance: Comment) -> None:
        if instance.created_by != self.user and not self.user.is_admin:
            raise PermissionDenied("Only its author or an admin may delete a comment.")
        instance.delete()
