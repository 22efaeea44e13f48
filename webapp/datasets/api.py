from typing import Any
from uuid import UUID

import django_filters as filters
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import BaseModel, ValidationError
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from ml.datasets.export import WRITERS
from ml.datasets.options import DatasetOptions
from ml.errors import to_bad_input
from webapp.core.api import InputSerializer, UniqueList, file_response_schema
from webapp.core.downloads import send_file
from webapp.core.permissions import AdminsWrite
from webapp.datasets import services
from webapp.datasets.models import NAME_LENGTH, Dataset
from webapp.datasets.previews import PreviewViewSet
from webapp.datasets.sharing import SharedFilter, SharedSerializer, SharingViewSet
from webapp.jobs.api import JobSerializer
from webapp.tus.fields import ZipInputSerializer, consume_file

MAX_TEST_CASES = 1000


class ContentsSerializer(serializers.Serializer):
    frames = serializers.IntegerField(default=None, allow_null=True)
    cases = serializers.IntegerField(default=None, allow_null=True)
    labelled_frames = serializers.DictField(child=serializers.IntegerField(), default=dict, help_text="By class.")
    frames_showing = serializers.DictField(child=serializers.IntegerField(), default=dict, help_text="By class.")


class DatasetSerializer(SharedSerializer):
    private = {"file_name": "", "options": {}, "job": None, "test_cases": []}

    job = JobSerializer(allow_null=True, help_text="Its latest check, whose `result` says what the set holds.")
    contents = ContentsSerializer(source="findings")
    test_cases = serializers.ListField(child=serializers.UUIDField(), help_text="Only for corrected frames.")

    class Meta:
        model = Dataset
        fields = [
            *("id", "name", "origin", "file_name", "created_at", "options", "is_ready", "job", "contents"),
            *("revision", "test_cases", "shared_by", "shared_with"),
        ]


class PydanticField(serializers.JSONField):
    """JSON that is parsed into a pydantic model."""

    model: type[BaseModel]

    def to_internal_value(self, data: Any) -> Any:
        try:
            return self.model.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise to_bad_input(str(self.field_name), error) from None


@extend_schema_field(DatasetOptions)  # type: ignore[arg-type]  # it does take a pydantic model
class OptionsField(PydanticField):
    model = DatasetOptions

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(data).model_dump(mode="json", exclude_unset=True)


class CheckFormSerializer(InputSerializer):
    options = OptionsField(default=dict)


class DatasetFormSerializer(ZipInputSerializer, CheckFormSerializer):
    file_field = "archive"

    archive = serializers.FileField(required=False, help_text="A zip of labelled frames.")
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)


class EmptyDatasetFormSerializer(InputSerializer):
    name = serializers.CharField(max_length=NAME_LENGTH)


class TestCaseField(serializers.UUIDField):
    """The id of a case that belongs to the user's team."""

    def to_internal_value(self, data: Any) -> UUID:
        pk = super().to_internal_value(data)
        if not self.context["request"].user.team.case_set.filter(pk=pk).exists():
            raise serializers.ValidationError(f"The team has no case {data}.")
        return pk


class DatasetChangeFormSerializer(InputSerializer):
    name = serializers.CharField(max_length=NAME_LENGTH, required=False)
    test_cases = UniqueList(TestCaseField(), MAX_TEST_CASES, required=False, help_text="Never trained on.")
    add_test_cases = UniqueList(TestCaseField(), MAX_TEST_CASES, required=False)
    remove_test_cases = UniqueList(TestCaseField(), MAX_TEST_CASES, required=False)


class ExportFormSerializer(InputSerializer):
    format = serializers.ChoiceField(list(WRITERS))


class DatasetFilter(SharedFilter):
    origin = filters.MultipleChoiceFilter(choices=Dataset.Origin.choices, distinct=False)


class DatasetViewSet(mixins.DestroyModelMixin, PreviewViewSet, SharingViewSet):
    queryset = Dataset.objects.select_related("job", "team").prefetch_related("shared_with")
    serializer_class = DatasetSerializer
    filterset_class = DatasetFilter
    permission_classes = [AdminsWrite]
    uses_shared = ("exports",)

    @extend_schema(request=DatasetFormSerializer, responses={201: DatasetSerializer})
    def create(self, request: Request) -> Response:
        """Create a dataset from a zip file or a finished upload, and queue its check."""
        data = self.validate_body(DatasetFormSerializer)
        with consume_file(data.pop("zip")) as (path, file_name):
            return self.respond(services.create_dataset(self.user, path, file_name, **data), 201)

    @extend_schema(request=EmptyDatasetFormSerializer, responses={201: DatasetSerializer})
    @action(detail=False, methods=["post"])
    def corrected(self, request: Request) -> Response:
        """Create an empty dataset for corrected frames."""
        return self.respond(
            services.create_corrected_dataset(self.user, **self.validate_body(EmptyDatasetFormSerializer)), 201
        )

    @extend_schema(request=DatasetChangeFormSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rename the dataset, or change which cases of a corrected dataset are kept for testing."""
        services.change(dataset := self.get_object(), **self.validate_body(DatasetChangeFormSerializer))
        return self.respond(dataset)

    @extend_schema(request=CheckFormSerializer)
    @action(detail=True, methods=["post"])
    def check(self, request: Request, pk: str) -> Response:
        """Replace the dataset's options, and check it again."""
        services.check(self.user, dataset := self.get_object(), **self.validate_body(CheckFormSerializer))
        return self.respond(dataset)

    @extend_schema(request=ExportFormSerializer, responses={201: JobSerializer})
    @action(detail=True, methods=["post"])
    def exports(self, request: Request, pk: str) -> Response:
        """Queue a job that writes the dataset in another format."""
        job = services.queue_export(self.user, self.get_object(), **self.validate_body(ExportFormSerializer))
        return self.respond(job, 201, JobSerializer)

    @file_response_schema
    @action(detail=True)
    def archive(self, request: Request, pk: str) -> HttpResponseBase:
        """Download the dataset's zip. Other teams cannot, because its file names may identify cases."""
        dataset = self.get_object()
        if dataset.is_corrected or dataset.team_id != self.user.team_id:
            raise NotFound("A corrected or shared set has no zip to download. Export it.")
        return send_file(request, dataset.archive, "dataset.zip")

    def perform_destroy(self, instance: Dataset) -> None:
        services.delete(instance)
