from typing import Any
from uuid import UUID

import django_filters as filters
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import ValidationError
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from ml.datasets.export import WRITERS
from ml.datasets.options import DatasetOptions
from ml.errors import to_bad_input
from webapp.core.api import Form, sends_a_file
from webapp.core.downloads import send
from webapp.core.fields import Several
from webapp.core.permissions import AdminsWrite
from webapp.datasets import services
from webapp.datasets.browsing import BrowsingViewSet
from webapp.datasets.models import NAME_LENGTH, Dataset
from webapp.datasets.sharing import SharedFilter, SharedSerializer, SharingViewSet
from webapp.jobs.api import JobSerializer
from webapp.tus.fields import ZipForm, taking

MOST_TEST_CASES = 1000


class ContentsSerializer(serializers.Serializer):
    frames = serializers.IntegerField(default=None, allow_null=True)
    cases = serializers.IntegerField(default=None, allow_null=True)
    labelled_frames = serializers.DictField(child=serializers.IntegerField(), default=dict, help_text="By class.")
    frames_showing = serializers.DictField(child=serializers.IntegerField(), default=dict, help_text="By class.")


class DatasetSerializer(SharedSerializer):
    private = {"file_name": "", "options": {}, "job": None, "test_cases": []}

    job = JobSerializer(allow_null=True, help_text="Its latest check, whose `result` says what the set holds.")
    contents = ContentsSerializer(source="findings")
    test_cases = serializers.ListField(child=serializers.UUIDField(), help_text="Of corrected frames.")

    class Meta:
        model = Dataset
        fields = [
            *("id", "name", "origin", "file_name", "created_at", "options", "is_ready", "job", "contents"),
            *("revision", "test_cases", "shared_by", "shared_with"),
        ]


@extend_schema_field(DatasetOptions)  # type: ignore[arg-type]  # it does take a pydantic model
class OptionsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        try:
            options = DatasetOptions.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise to_bad_input("options", error) from None
        return options.model_dump(mode="json", exclude_unset=True)


class CheckForm(Form):
    options = OptionsField(default=dict)


class DatasetForm(ZipForm, CheckForm):
    file_field = "archive"

    archive = serializers.FileField(required=False, help_text="A zip of labelled frames.")
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)


class EmptyDatasetForm(Form):
    name = serializers.CharField(max_length=NAME_LENGTH)


class TestCaseField(serializers.UUIDField):
    """The id of one of the team's cases."""

    def to_internal_value(self, data: Any) -> UUID:
        pk = super().to_internal_value(data)
        if not self.context["request"].user.team.case_set.filter(pk=pk).exists():
            raise serializers.ValidationError(f"The team has no case {data}.")
        return pk


class DatasetChangeForm(Form):
    name = serializers.CharField(max_length=NAME_LENGTH, required=False)
    test_cases = Several(
        TestCaseField(), MOST_TEST_CASES, required=False, help_text="Their frames are scored on, never trained on."
    )
    add_test_cases = Several(TestCaseField(), MOST_TEST_CASES, required=False)
    remove_test_cases = Several(TestCaseField(), MOST_TEST_CASES, required=False)


class ExportForm(Form):
    format = serializers.ChoiceField(list(WRITERS))


class DatasetFilter(SharedFilter):
    origin = filters.MultipleChoiceFilter(choices=Dataset.Origin.choices, distinct=False)


class DatasetViewSet(mixins.DestroyModelMixin, BrowsingViewSet, SharingViewSet):
    queryset = Dataset.objects.select_related("job", "team").prefetch_related("shared_with")
    serializer_class = DatasetSerializer
    filterset_class = DatasetFilter
    permission_classes = [AdminsWrite]
    uses_shared = ("exports",)

    @extend_schema(request=DatasetForm, responses={201: DatasetSerializer})
    def create(self, request: Request) -> Response:
        """Takes a zip, in the form or as a finished upload, and queues its check."""
        given = self.read(DatasetForm)
        with taking(given.pop("zip")) as (path, file_name):
            return self.answer(services.create_dataset(self.user, path, file_name, **given), 201)

    @extend_schema(request=EmptyDatasetForm, responses={201: DatasetSerializer})
    @action(detail=False, methods=["post"])
    def corrected(self, request: Request) -> Response:
        """Makes an empty set to save corrected frames to."""
        return self.answer(services.new_dataset(self.user, **self.read(EmptyDatasetForm)), 201)

    @extend_schema(request=DatasetChangeForm)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Renames it, or says which cases of a corrected set are kept for testing."""
        services.change(dataset := self.get_object(), **self.read(DatasetChangeForm))
        return self.answer(dataset)

    @extend_schema(request=CheckForm)
    @action(detail=True, methods=["post"])
    def check(self, request: Request, pk: str) -> Response:
        """Replaces the set's options, and checks it again."""
        services.check(self.user, dataset := self.get_object(), **self.read(CheckForm))
        return self.answer(dataset)

    @extend_schema(request=ExportForm, responses={201: JobSerializer})
    @action(detail=True, methods=["post"])
    def exports(self, request: Request, pk: str) -> Response:
        """Queues a job that writes the set in another format."""
        return self.answer(services.export(self.user, self.get_object(), **self.read(ExportForm)), 201, JobSerializer)

    @sends_a_file
    @action(detail=True)
    def archive(self, request: Request, pk: str) -> HttpResponseBase:
        """The zip, as it was uploaded or made. Its file names may name cases, so it stays with its team."""
        dataset = self.get_object()
        if dataset.is_corrected or dataset.team_id != self.user.team_id:
            raise NotFound("A corrected or shared set has no zip to download. Export it.")
        return send(request, dataset.archive, "dataset.zip")

    def perform_destroy(self, instance: Dataset) -> None:
        services.delete(instance)
