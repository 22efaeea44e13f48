import io
from functools import cached_property
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import FileResponse
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.recipes import Recipes
from ml.segment.bundle import open_bundle
from ml.training.recipe import RECIPES
from webapp.core.api import InputSerializer, OwnedField, TeamViewSet, UniqueList, file_response_schema
from webapp.core.downloads import send_file
from webapp.core.errors import Conflict
from webapp.core.permissions import AdminsWrite
from webapp.datasets.aliases import with_aliases
from webapp.datasets.models import Dataset
from webapp.datasets.previews import PreviewViewSet
from webapp.datasets.services import require_ready
from webapp.datasets.sharing import SharedFilter, SharedSerializer, SharingViewSet
from webapp.jobs.api import JobFilter, JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry import runs, services
from webapp.registry.models import ModelVersion
from webapp.tus.fields import ZipInputSerializer, consume_file


class ModelField(serializers.CharField):
    """A model's id, version number or checksum, or `default`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        reference = super().run_validation(data)
        return reference and services.find(self.context["request"].user.team, reference)


class DatasetField(OwnedField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Dataset, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        require_ready(dataset := super().to_internal_value(data))
        return dataset


class TrainedSerializer(SharedSerializer):
    sha256 = serializers.CharField(allow_null=True, help_text="Null if shared by another team.")
    card = serializers.SerializerMethodField(help_text="If shared by another team, it has aliases for case names.")
    bundle = serializers.SerializerMethodField(help_text="The URL of its zip.")

    def get_card(self, row: Any) -> dict[str, Any]:
        return row.card if self.is_own(row) else with_aliases(row.card, self.aliases_of(row))

    def get_bundle(self, row: Any) -> str:
        return reverse(f"api:{self.context['view'].basename}-bundle", [row.pk], request=self.context["request"])


class ModelSerializer(TrainedSerializer):
    private = {"version": None, "sha256": None, "parent": None, "job": None, "datasets": []}

    version = serializers.IntegerField(allow_null=True, help_text="Null if shared by another team.")
    promoted = serializers.SerializerMethodField(help_text="Whether new analyses use it.")

    class Meta:
        model = ModelVersion
        fields = [
            *("id", "version", "name", "sha256", "promoted", "bundle", "card"),
            *("origin", "parent", "job", "datasets", "created_at", "deleted_cases", "shared_by", "shared_with"),
        ]

    @cached_property
    def _promoted(self) -> ModelVersion:
        return services.promoted_model(self.context["request"].user.team)

    def get_promoted(self, model: ModelVersion) -> bool:
        return model == self._promoted


class ModelFormSerializer(ZipInputSerializer):
    file_field = "bundle"

    bundle = serializers.FileField(required=False, help_text="A zip of card.json, weights.safetensors and model.onnx.")


class TrainingFormSerializer(InputSerializer):
    datasets = UniqueList(DatasetField(), allow_empty=False)
    recipe = serializers.CharField(default="fine-tune", help_text="A shipped recipe's name, or TOML text.")
    start = ModelField(required=False, allow_null=True, help_text="A fine-tune starts from the promoted model.")
    name = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="The new model's name.")


class EvaluationFormSerializer(InputSerializer):
    datasets = UniqueList(DatasetField(), allow_empty=False)
    models = UniqueList(ModelField(), default=list)
    baseline = ModelField(required=False, allow_null=True, help_text="Default: the promoted model.")


class PromotionFormSerializer(InputSerializer):
    replaces = serializers.UUIDField(default=None, help_text="Refuses the change unless this model is in use.")


class RollbackFormSerializer(PromotionFormSerializer):
    to = serializers.UUIDField(default=None, help_text="Refuses the change unless it brings this model into use.")


class ModelFilter(SharedFilter):
    origin = filters.MultipleChoiceFilter(choices=ModelVersion.Origin.choices, distinct=False)


class ModelViewSet(mixins.DestroyModelMixin, SharingViewSet):
    queryset = ModelVersion.objects.select_related("team").prefetch_related("datasets", "shared_with")
    filterset_class = ModelFilter
    uses_shared = ("promote", "copy")
    serializer_class = ModelSerializer
    permission_classes = [AdminsWrite]

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        services.default_model(self.user.team)
        return super().filter_queryset(queryset).order_by("-created_at")

    def check_object_permissions(self, request: Request, obj: ModelVersion) -> None:
        super().check_object_permissions(request, obj)
        changes_sharing = self.action == "sharing" and request.method not in SAFE_METHODS
        if changes_sharing and obj.origin == ModelVersion.Origin.COPIED:
            raise Conflict("This model came from another team, and only that team may share it.")

    @extend_schema(request=ModelFormSerializer, responses={201: ModelSerializer})
    def create(self, request: Request) -> Response:
        """Add a bundle as a new version. If the team already has the bundle, return its existing version."""
        with consume_file(self.validate_body(ModelFormSerializer)["zip"]) as file:
            return self.respond(services.upload(self.user.team, open_bundle(*file), self.user), 201)

    @file_response_schema
    @action(detail=True)
    def bundle(self, request: Request, pk: str) -> HttpResponseBase:
        model = self.get_object()
        if model.team_id == self.user.team_id:
            return send_file(request, model.path, f"model-{model.version}.zip")
        services.aliased_bundle(model).write_zip(zipped := io.BytesIO())  # type: ignore[arg-type]
        return FileResponse(io.BytesIO(zipped.getvalue()), as_attachment=True, filename="model.zip")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, pk: str) -> Response:
        """Copy a shared model into the team's own versions. Using a shared model also does this."""
        return self.respond(services.own_copy(self.user.team, self.get_object()))

    @extend_schema(request=PromotionFormSerializer)
    @action(detail=True, methods=["post"])
    def promote(self, request: Request, pk: str) -> Response:
        """Use this model for the team's new analyses."""
        model, expected = self.get_object(), self.validate_body(PromotionFormSerializer)
        services.promote(model := services.own_copy(self.user.team, model), self.user, **expected)
        return self.respond(model)

    @extend_schema(request=RollbackFormSerializer)
    @action(detail=False, methods=["post"])
    def rollback(self, request: Request) -> Response:
        """Undo the latest promotion, and return the model that is now in use."""
        return self.respond(services.roll_back(self.user.team, **self.validate_body(RollbackFormSerializer)))

    def perform_destroy(self, instance: ModelVersion) -> None:
        services.delete(instance)


class RunViewSet(TeamViewSet):
    serializer_class = JobSerializer
    filterset_class = JobFilter
    permission_classes = [AdminsWrite]


class TrainingViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.TRAINING)

    @extend_schema(request=TrainingFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a training job. Its `files` show curves and samples as it runs, and its `result` names the model."""
        return self.respond(runs.start_training(self.user, **self.validate_body(TrainingFormSerializer)), 201)


class EvaluationViewSet(PreviewViewSet, RunViewSet):
    queryset = Job.objects.filter(kind=Kind.EVALUATION)

    @extend_schema(request=EvaluationFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job that scores models on the same frames. Its `result` holds the scores and comparisons."""
        return self.respond(runs.start_evaluation(self.user, **self.validate_body(EvaluationFormSerializer)), 201)


class RecipeSerializer(serializers.Serializer):
    name = serializers.CharField()
    text = serializers.CharField()


class RecipeViewSet(viewsets.ViewSet):
    serializer_class = RecipeSerializer
    recipes: Recipes = RECIPES

    def list(self, request: Request) -> Response:
        """List the recipes that come with Trocar."""
        return Response([{"name": name, "text": text} for name, text in self.recipes.shipped().items()])
