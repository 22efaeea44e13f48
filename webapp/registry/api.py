from functools import cached_property

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.segment.bundle import open_bundle
from ml.training.recipe import RECIPES
from webapp.api import AdminsWrite, Form, TeamViewSet, sends_a_file
from webapp.downloads import send
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry import runs, services
from webapp.registry.fields import DatasetField, ModelField, Several
from webapp.registry.models import ModelVersion
from webapp.uploads import path_of


class ModelSerializer(serializers.ModelSerializer):
    promoted = serializers.SerializerMethodField(help_text="Whether new analyses use it.")
    bundle = serializers.SerializerMethodField(help_text="The URL of its zip.")

    class Meta:
        model = ModelVersion
        fields = [
            *("id", "version", "name", "sha256", "promoted", "bundle", "card"),
            *("origin", "parent", "job", "datasets", "created_at"),
        ]

    @cached_property
    def _promoted(self) -> ModelVersion:
        return services.promoted(self.context["request"].user.team)

    def get_promoted(self, model: ModelVersion) -> bool:
        return model == self._promoted

    def get_bundle(self, model: ModelVersion) -> str:
        return reverse("api:model-bundle", [model.pk], request=self.context["request"])


class ModelForm(Form):
    bundle = serializers.FileField(help_text="A zip of card.json, weights.safetensors and model.onnx.")


class TrainingForm(Form):
    datasets = Several(DatasetField(), allow_empty=False)
    recipe = serializers.CharField(default="fine-tune", help_text="A shipped recipe's name, or TOML text.")
    start = ModelField(required=False, allow_null=True, help_text="A fine-tune starts from the promoted model.")
    name = serializers.CharField(max_length=200, default="", allow_blank=True, help_text="Of the new model.")


class EvaluationForm(Form):
    datasets = Several(DatasetField(), allow_empty=False)
    models = Several(ModelField(), default=list)
    baseline = ModelField(required=False, allow_null=True, help_text="The promoted model, unless given.")


class ModelViewSet(TeamViewSet):
    queryset = ModelVersion.objects.prefetch_related("datasets")
    serializer_class = ModelSerializer
    permission_classes = [AdminsWrite]

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        services.shipped(self.user.team)
        return queryset

    @extend_schema(request={"multipart/form-data": ModelForm}, responses={201: ModelSerializer})
    def create(self, request: Request) -> Response:
        """Adds a bundle as a new version. One that the team already has stays the version that it is."""
        upload = self.read(ModelForm)["bundle"]
        return self.answer(services.upload(self.user.team, open_bundle(path_of(upload), upload.name), self.user), 201)

    @sends_a_file
    @action(detail=True)
    def bundle(self, request: Request, pk: str) -> HttpResponseBase:
        model = self.get_object()
        return send(request, model.path, f"model-{model.version}.zip")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def promote(self, request: Request, pk: str) -> Response:
        """Makes it the model of the team's new analyses."""
        services.promote(model := self.get_object(), self.user)
        return self.answer(model)

    @extend_schema(request=None)
    @action(detail=False, methods=["post"])
    def rollback(self, request: Request) -> Response:
        """Undoes the latest promotion, and answers with the model that is in use again."""
        return self.answer(services.roll_back(self.user.team))


class TrainingViewSet(TeamViewSet):
    queryset = Job.objects.filter(kind=Kind.TRAINING)
    serializer_class = JobSerializer
    permission_classes = [AdminsWrite]

    @extend_schema(request=TrainingForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a training job. Its `files` show curves and samples as it runs; its `result` names the model."""
        return self.answer(runs.start_training(self.user, **self.read(TrainingForm)), 201)


class EvaluationViewSet(TeamViewSet):
    queryset = Job.objects.filter(kind=Kind.EVALUATION)
    serializer_class = JobSerializer
    permission_classes = [AdminsWrite]

    @extend_schema(request=EvaluationForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a job that scores models on the same frames. Its `result` holds the scores and comparisons."""
        return self.answer(runs.start_evaluation(self.user, **self.read(EvaluationForm)), 201)


class RecipeSerializer(serializers.Serializer):
    name = serializers.CharField()
    text = serializers.CharField()


class RecipeViewSet(viewsets.ViewSet):
    serializer_class = RecipeSerializer

    def list(self, request: Request) -> Response:
        """The recipes that come with Trocar."""
        return Response([{"name": name, "text": text} for name, text in RECIPES.shipped().items()])
