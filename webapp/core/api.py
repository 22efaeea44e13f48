"""What the API's views share."""

from typing import Any, cast

from django.db.models import Model, QuerySet
from django.http import QueryDict
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core import trail
from webapp.core.parsers import JsonParser, UploadParser, WholeFormParser, load_json
from webapp.core.teams import TeamQuerySet, User, is_shareable

NUMBER = "[0-9]{1,18}"  # an id in an address, which a database can hold
sends_a_file = extend_schema(
    parameters=[OpenApiParameter("version", description="Ignored. Change it to make a browser load the file again.")],
    responses={(200, "*/*"): OpenApiTypes.ANY},  # of its own type, which may be JSON
)


class _AnyType(DefaultContentNegotiation):
    """A player accepts only video, which says nothing of how to word an error."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class TeamViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Lists and finds objects, and so their files, only through the gate. What it finds or makes is audited."""

    uses_shared: tuple[str, ...] = ()  # actions that write, but leave the row as it is

    parser_classes = [JsonParser, WholeFormParser, UploadParser]
    content_negotiation_class = _AnyType

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):  # the schema is being written
            return super().get_queryset().none()
        rows = cast(TeamQuerySet, super().get_queryset())
        reading = self.request.method in SAFE_METHODS or self.action in self.uses_shared
        return rows.usable(self.user) if reading else rows.restrict(self.user)

    def get_object(self) -> Any:
        row = super().get_object()
        if self.request.method not in SAFE_METHODS and self._is_shared_with_us(row):
            trail.note_use(self.request, row)
        else:
            trail.note(self.request, row)
        return row

    def read(self, form: type[serializers.Serializer]) -> dict[str, Any]:
        """The request's body, checked."""
        bound = form(data=self.request.data, context=self.get_serializer_context())
        bound.is_valid(raise_exception=True)
        for value in bound.validated_data.values():
            for row in filter(self._is_shared_with_us, value if isinstance(value, list) else [value]):
                trail.note_use(self.request, row)
        return bound.validated_data

    def query(self, form: type[serializers.Serializer]) -> dict[str, Any]:
        """The query of the request's address, checked."""
        bound = form(data=self.request.query_params)
        bound.is_valid(raise_exception=True)
        return bound.validated_data

    def answer(self, instance: Any, status: int = 200, shape: type[serializers.Serializer] | None = None) -> Response:
        if isinstance(instance, Model):
            trail.note_response(self.request, instance, new=status == 201)
        return Response(
            (shape or self.get_serializer_class())(instance, context=self.get_serializer_context()).data, status
        )

    def _is_shared_with_us(self, value: Any) -> bool:
        return is_shareable(type(value)) and value.team_id != self.user.team_id


class Form(serializers.Serializer):
    """A request's body. A misspelt option would silently give another result, so it is refused."""

    def to_internal_value(self, data: Any) -> Any:
        for name, field in self.fields.items() if isinstance(data, QueryDict) else ():
            is_list = isinstance(field, serializers.ListField | serializers.ManyRelatedField)
            if len(data.getlist(name)) > 1 and not is_list:  # DRF would take the last
                raise serializers.ValidationError({name: ["Give this field only once."]})
            if isinstance(field, serializers.JSONField) and data.get(name):
                try:
                    load_json(str(data[name]))  # the JSON within a form has the limits of a body
                except ParseError as error:
                    raise serializers.ValidationError({name: [str(error)]}) from None
        return super().to_internal_value(data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise serializers.ValidationError({name: ["There is no such field."] for name in unknown})
        return attrs
