"""What the API's views share."""

from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import FormParser, JSONParser
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.accounts.models import TeamQuerySet, User
from webapp.uploads import UploadParser

sends_a_file = extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})


class AdminsWrite(IsAuthenticated):
    message = "Only an admin of your team may do this."

    def has_permission(self, request: Request, view: Any) -> bool:
        return super().has_permission(request, view) and (request.method in SAFE_METHODS or view.user.is_admin)


class _AnyType(DefaultContentNegotiation):
    """A player accepts only video, which says nothing of how to word an error."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class TeamViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Lists and finds objects, and so their files, only through the gate."""

    parser_classes = [JSONParser, FormParser, UploadParser]
    content_negotiation_class = _AnyType

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):  # the schema is being written
            return super().get_queryset().none()
        return cast(TeamQuerySet, super().get_queryset()).restrict(self.user)

    def read(self, form: type[serializers.Serializer]) -> dict[str, Any]:
        """The request's body, checked."""
        bound = form(data=self.request.data, context=self.get_serializer_context())
        bound.is_valid(raise_exception=True)
        return bound.validated_data

    def answer(self, instance: Any, status: int = 200, shape: type[serializers.Serializer] | None = None) -> Response:
        return Response(
            (shape or self.get_serializer_class())(instance, context=self.get_serializer_context()).data, status
        )


class Form(serializers.Serializer):
    """A request's body. A misspelt option would silently give another result, so it is refused."""

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise serializers.ValidationError({name: ["There is no such field."] for name in unknown})
        return attrs
