import io
from typing import Any

from django.http import FileResponse
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import ValidationError
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.errors import to_bad_input
from ml.sim2real.gan.bundle import open_generator
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.settings import RenderSettings
from webapp.cases.models import Case
from webapp.core import storage
from webapp.core.api import Form, sends_a_file
from webapp.core.downloads import send
from webapp.core.fields import OwnedField, Several
from webapp.core.parsers import path_of
from webapp.core.permissions import AdminsWrite
from webapp.datasets.sharing import SharedFilter, SharingViewSet
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry.api import RecipeViewSet, RunViewSet, TrainedSerializer
from webapp.registry.fields import DatasetField, ModelField
from webapp.synthetic import generators, services
from webapp.synthetic.models import Generator
from webapp.tus.fields import ZipForm, taking


@extend_schema_field(RenderSettings)  # type: ignore[arg-type]  # it does take a pydantic model
class SettingsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            return RenderSettings.model_validate(super().to_internal_value(data))
        except ValidationError as error:
            raise to_bad_input("settings", error) from None


class MeshField(serializers.FileField):
    def to_internal_value(self, data: Any) -> Any:
        return path_of(upload := super().to_internal_value(data)), upload.name  # type: ignore[arg-type]


def _name(default: str) -> serializers.CharField:
    return serializers.CharField(max_length=150, default=default, help_text="Of what the job makes.")


class RealForm(Form):
    datasets = Several(DatasetField(), default=list, help_text="Real frames. Held-out cases are never used.")
    cases = Several(OwnedField(Case), default=list, help_text="Recordings to take real frames from.")
    model = ModelField(
        required=False, allow_null=True, help_text="Finds their instruments; the promoted one by default."
    )
    bench = serializers.BooleanField(default=False, help_text="Also uses frames that show no body's inside.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        given = super().validate(attrs)
        model = given.pop("model", None) or services.instrument_model(self.context["request"].user)
        real = services.Real(given.pop("datasets"), given.pop("cases"), model, given.pop("bench"))
        return given | {"real": real}


class RenderForm(RealForm):
    name = _name("renders")
    settings = SettingsField(default=RenderSettings)  # type: ignore[arg-type]
    meshes = Several(MeshField(), default=list, help_text="STL or OBJ files of your own instruments.")
    meshes_from = Several(OwnedField(Job), default=list, help_text="Earlier jobs, whose meshes are used as well.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        given = super().validate(attrs)
        for job in given.pop("meshes_from"):
            if not (stored := services.stored_meshes(job)):
                raise serializers.ValidationError({"meshes_from": [f"The job {job.pk} has no stored mesh."]})
            given["meshes"] += [(storage.fetch(path), name) for path, name in stored]
        return given


class LearningForm(RealForm):
    gan_recipe = serializers.CharField(default="small", help_text="`small`, `paper`, or TOML text.")


class CycleganForm(LearningForm):
    name = _name("generator")
    renders = DatasetField()


class TranslationForm(Form):
    name = _name("translated")
    renders = DatasetField()
    generator = OwnedField(Generator)


class AdaptationForm(RenderForm, LearningForm):
    name = _name("adapted")
    recipe = serializers.CharField(default="new-instrument", help_text="The segmenter's: a name, or TOML text.")


class GanRecipeViewSet(RecipeViewSet):
    recipes = GAN_RECIPES


class RenderViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.RENDER)

    @extend_schema(request=RenderForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a job that renders instruments. Its `result` names the new dataset."""
        return self.answer(services.start_render(self.user, **self.read(RenderForm)), 201)


class CycleganViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.CYCLEGAN)

    @extend_schema(request=CycleganForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a job that trains a CycleGAN between renders and real frames. Its `result` names the generator."""
        return self.answer(services.start_cyclegan(self.user, **self.read(CycleganForm)), 201)


class TranslationViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.TRANSLATION)

    @extend_schema(request=TranslationForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a job that translates renders. Its `result` names the new dataset, and counts the dropped frames."""
        return self.answer(services.start_translation(self.user, **self.read(TranslationForm)), 201)


class AdaptationViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.ADAPTATION)

    @extend_schema(request=AdaptationForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues one job that renders, trains a CycleGAN, translates, and trains a model on the translations."""
        return self.answer(services.start_adaptation(self.user, **self.read(AdaptationForm)), 201)


class GeneratorSerializer(TrainedSerializer):
    private = {"sha256": None, "job": None}

    class Meta:
        model = Generator
        fields = [
            *("id", "name", "sha256", "bundle", "card", "job", "created_at"),
            *("deleted_cases", "shared_by", "shared_with"),
        ]


class GeneratorForm(ZipForm):
    file_field = "bundle"

    bundle = serializers.FileField(required=False, help_text="A zip of card.json and weights.safetensors.")


class GeneratorViewSet(mixins.DestroyModelMixin, SharingViewSet):
    queryset = Generator.objects.select_related("team").prefetch_related("shared_with")
    serializer_class = GeneratorSerializer
    filterset_class = SharedFilter
    permission_classes = [AdminsWrite]

    @extend_schema(request=GeneratorForm, responses={201: GeneratorSerializer})
    def create(self, request: Request) -> Response:
        """Adds a generator, such as `trocar cyclegan` writes."""
        with taking(self.read(GeneratorForm)["zip"]) as file:
            return self.answer(generators.upload(self.user, open_generator(*file)), 201)

    @sends_a_file
    @action(detail=True)
    def bundle(self, request: Request, pk: str) -> HttpResponseBase:
        generator = self.get_object()
        if generator.team_id == self.user.team_id:
            return send(request, generator.path, "generator.zip")
        zipped = io.BytesIO(generators.bundle_for(generator, self.user.team_id).zipped())
        return FileResponse(zipped, as_attachment=True, filename="generator.zip")
