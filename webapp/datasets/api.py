from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import ValidationError
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.datasets.export import WRITERS
from ml.datasets.options import DatasetOptions
from ml.errors import explain
from webapp.api import AdminsWrite, Form, TeamViewSet, sends_a_file
from webapp.datasets import services
from webapp.datasets.models import NAME_LENGTH, Dataset
from webapp.downloads import send
from webapp.jobs.api import JobSerializer
from webapp.uploads import path_of


class DatasetSerializer(serializers.ModelSerializer):
    job = JobSerializer(help_text="Its latest check, whose `result` says what the set holds.")

    class Meta:
        model = Dataset
        fields = ["id", "name", "file_name", "created_at", "options", "is_ready", "job"]


@extend_schema_field(DatasetOptions)  # type: ignore[arg-type]  # it does take a pydantic model
class OptionsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        try:
            options = DatasetOptions.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise explain("options", error) from None
        return options.model_dump(mode="json", exclude_unset=True)


class CheckForm(Form):
    options = OptionsField(default=dict)


class DatasetForm(CheckForm):
    archive = serializers.FileField(help_text="A zip of labelled frames.")
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)


class ExportForm(Form):
    format = serializers.ChoiceField(list(WRITERS))


class DatasetViewSet(mixins.DestroyModelMixin, TeamViewSet):
    queryset = Dataset.objects.select_related("job")
    serializer_class = DatasetSerializer
    permission_classes = [AdminsWrite]

    @extend_schema(request={"multipart/form-data": DatasetForm}, responses={201: DatasetSerializer})
    def create(self, request: Request) -> Response:
        """Uploads a zip and queues its check."""
        given = self.read(DatasetForm)
        upload = given.pop("archive")
        return self.answer(services.create_dataset(self.user, path_of(upload), upload.name, **given), 201)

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
        """The zip, as it was uploaded or made."""
        return send(request, self.get_object().archive, "dataset.zip")

    def perform_destroy(self, instance: Dataset) -> None:
        services.delete(instance)
