"""Base classes and fields for the API's views and serializers."""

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

from webapp.core import auditing
from webapp.core.parsers import CompleteFormParser, JsonParser, UploadParser, load_json
from webapp.core.teams import TeamQuerySet, User, is_shareable

MAX_ITEMS = 50
SerializerClass = type[serializers.Serializer]
INTEGER_ID_PATTERN = "[0-9]{1,18}"  # an id in a URL, short enough for a database integer
file_response_schema = extend_schema(
    parameters=[OpenApiParameter("version", description="Ignored. Change it to make a browser load the file again.")],
    responses={(200, "*/*"): OpenApiTypes.ANY},  # any media type, including JSON
)


class OwnedField(serializers.UUIDField):
    """The id of something that the team owns, or that is shared with it."""

    def __init__(self, model: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model

    def to_internal_value(self, data: Any) -> Any:
        visible = self.model.objects.usable(self.context["request"].user)
        if not (row := visible.filter(pk=super().to_internal_value(data)).first()):
            raise serializers.ValidationError(f"The team has no {self.model._meta.verbose_name} {data}.")
        return row


class UniqueList(serializers.ListField):
    """A list field that drops duplicates, and also accepts a single value."""

    max_length: int

    def __init__(self, child: serializers.Field, max_length: int = MAX_ITEMS, **kwargs: Any) -> None:
        super().__init__(child=child, max_length=max_length, **kwargs)

    def to_internal_value(self, data: Any) -> list[Any]:
        values = [value for value in (data if isinstance(data, list) else [data]) if value != ""]
        if len(values) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return list(dict.fromkeys(super().to_internal_value(values)))


class _AlwaysJsonNegotiation(DefaultContentNegotiation):
    """Ignores the Accept header, so that a player that accepts only video still gets errors as JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class TeamViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """A view set limited to the rows that the user's team may access. Rows that it finds or creates are audited."""

    uses_shared: tuple[str, ...] = ()  # POST actions allowed on shared rows, because they do not change the row

    parser_classes = [JsonParser, CompleteFormParser, UploadParser]
    content_negotiation_class = _AlwaysJsonNegotiation

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet:
        if getattr(self, "swagger_fake_view", False):  # during schema generation
            return super().get_queryset().none()
        rows = cast(TeamQuerySet, super().get_queryset())
        reading = self.request.method in SAFE_METHODS or self.action in self.uses_shared
        return rows.usable(self.user) if reading else rows.restrict(self.user)

    def get_object(self) -> Any:
        """Return the requested row, and record it for the audit log."""
        row = super().get_object()
        if self.request.method not in SAFE_METHODS and self._is_from_other_team(row):
            auditing.record_shared_use(self.request, row)
        else:
            auditing.annotate(self.request, row)
        return row

    def validate_body(self, serializer_class: SerializerClass) -> dict[str, Any]:
        """Validate the request body, and return its data. Any use of another team's shared row is audited."""
        serializer = serializer_class(data=self.request.data, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        for value in serializer.validated_data.values():
            for row in filter(self._is_from_other_team, value if isinstance(value, list) else [value]):
                auditing.record_shared_use(self.request, row)
        return serializer.validated_data

    def validate_query(self, serializer_class: SerializerClass) -> dict[str, Any]:
        """Validate the query string, and return its data."""
        serializer = serializer_class(data=self.request.query_params)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def respond(self, instance: Any, status: int = 200, serializer: SerializerClass | None = None) -> Response:
        """Return a response with the serialized instance, and audit the instance if it is a row."""
        if isinstance(instance, Model):
            auditing.set_response_subject(self.request, instance, new=status == 201)
        serializer_class = serializer or self.get_serializer_class()
        return Response(serializer_class(instance, context=self.get_serializer_context()).data, status)

    def _is_from_other_team(self, value: Any) -> bool:
        return is_shareable(type(value)) and value.team_id != self.user.team_id


# The subclasses' names end in "Form" because clients know them as the OpenAPI component names.
class InputSerializer(serializers.Serializer):
    """A request body. Unknown fields are refused, because a misspelt option would silently change the result."""

    def to_internal_value(self, data: Any) -> Any:
        for name, field in self.fields.items() if isinstance(data, QueryDict) else ():
            is_list = isinstance(field, serializers.ListField | serializers.ManyRelatedField)
            if len(data.getlist(name)) > 1 and not is_list:  # DRF would take the last
                raise serializers.ValidationError({name: ["Give this field only once."]})
            if isinstance(field, serializers.JSONField) and data.get(name):
                try:
                    load_json(str(data[name]))  # JSON in a form field has the same limits as a JSON body
                except ParseError as error:
                    raise serializers.ValidationError({name: [str(error)]}) from None
        return super().to_internal_value(data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(set(self.initial_data) - set(self.fields)):
            raise serializers.ValidationError({name: ["There is no such field."] for name in unknown})
        return attrs
