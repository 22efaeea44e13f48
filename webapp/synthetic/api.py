import io
from typing import Any

from django.http import FileResponse
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.sim2real.gan.bundle import open_generator
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.settings import RenderSettings
from webapp.cases.models import Case
from webapp.core import storage
from webapp.core.api import InputSerializer, OwnedField, UniqueList, file_response_schema
from webapp.core.downloads import send_file
from webapp.core.parsers import get_temporary_path
from webapp.core.permissions import AdminsWrite
from webapp.datasets.api import PydanticField
from webapp.datasets.sharing import SharedFilter, SharingViewSet
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry.api import DatasetField, ModelField, RecipeViewSet, RunViewSet, TrainedSerializer
from webapp.synthetic import services
from webapp.synthetic.models import Generator
from webapp.synthetic.services import bundle_for, upload_generator
from webapp.tus.fields import ZipInputSerializer, consume_file


@extend_schema_field(RenderSettings)  # type: ignore[arg-type]  # it does take a pydantic model
class SettingsField(PydanticField):
    model = RenderSettings


class MeshField(serializers.FileField):
    def to_internal_value(self, data: Any) -> Any:
        return get_temporary_path(upload := super().to_internal_value(data)), upload.name  # type: ignore[arg-type]


def _name_field(default: str) -> serializers.CharField:
    return serializers.CharField(max_length=150, default=default, help_text="The name of the job's output.")


class RealFormSerializer(InputSerializer):
    datasets = UniqueList(DatasetField(), default=list, help_text="Real frames. Held-out cases are never used.")
    cases = UniqueList(OwnedField(Case), default=list, help_text="Recordings to take real frames from.")
    model = ModelField(required=False, allow_null=True, help_text="Finds instruments. Default: the promoted model.")
    bench = serializers.BooleanField(default=False, help_text="Also use frames from outside the body.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        data = super().validate(attrs)
        model = data.pop("model", None) or services.instrument_model(self.context["request"].user)
        real = services.RealFrames(data.pop("datasets"), data.pop("cases"), model, data.pop("bench"))
        return data | {"real": real}


class RenderFormSerializer(RealFormSerializer):
    name = _name_field("renders")
    settings = SettingsField(default=RenderSettings)  # type: ignore[arg-type]
    meshes = UniqueList(MeshField(), default=list, help_text="STL or OBJ files of your own instruments.")
    meshes_from = UniqueList(OwnedField(Job), default=list, help_text="Earlier jobs, whose meshes are used as well.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        data = super().validate(attrs)
        for job in data.pop("meshes_from"):
            if not (stored := services.stored_meshes(job)):
                raise serializers.ValidationError({"meshes_from": [f"The job {job.pk} has no stored mesh."]})
            data["meshes"] += [(storage.fetch(path), name) for path, name in stored]
        return data


class LearningFormSerializer(RealFormSerializer):
    gan_recipe = serializers.CharField(default="small", help_text="`small`, `paper`, or TOML text.")


class CycleganFormSerializer(LearningFormSerializer):
    name = _name_field("generator")
    renders = DatasetField()


class TranslationFormSerializer(InputSerializer):
    name = _name_field("translated")
    renders = DatasetField()
    generator = OwnedField(Generator)


class AdaptationFormSerializer(RenderFormSerializer, LearningFormSerializer):
    name = _name_field("adapted")
    recipe = serializers.CharField(default="new-instrument", help_text="A training recipe's name, or TOML text.")


class GanRecipeViewSet(RecipeViewSet):
    recipes = GAN_RECIPES


class RenderViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.RENDER)

    @extend_schema(request=RenderFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job that renders instruments. Its `result` names the new dataset."""
        return self.respond(services.start_render(self.user, **self.validate_body(RenderFormSerializer)), 201)


class CycleganViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.CYCLEGAN)

    @extend_schema(request=CycleganFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job that trains a CycleGAN between renders and real frames. Its `result` names the generator."""
        return self.respond(services.start_cyclegan(self.user, **self.validate_body(CycleganFormSerializer)), 201)


class TranslationViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.TRANSLATION)

    @extend_schema(request=TranslationFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job that translates renders. Its `result` names the new dataset, and counts the dropped frames."""
        return self.respond(services.start_translation(self.user, **self.validate_body(TranslationFormSerializer)), 201)


class AdaptationViewSet(RunViewSet):
    queryset = Job.objects.filter(kind=Kind.ADAPTATION)

    @extend_schema(request=AdaptationFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue one job that renders, trains a CycleGAN, translates, and trains a model on the translations."""
        return self.respond(services.start_adaptation(self.user, **self.validate_body(AdaptationFormSerializer)), 201)


class GeneratorSerializer(TrainedSerializer):
    private = {"sha256": None, "job": None}

    class Meta:
        model = Generator
        fields = [
            *("id", "name", "sha256", "bundle", "card", "job", "created_at"),
            *("deleted_cases", "shared_by", "shared_with"),
        ]


class GeneratorFormSerializer(ZipInputSerializer):
    file_field = "bundle"

    bundle = serializers.FileField(required=False, help_text="A zip of card.json and weights.safetensors.")


class GeneratorViewSet(mixins.DestroyModelMixin, SharingViewSet):
    queryset = Generator.objects.select_related("team").prefetch_related("shared_with")
    serializer_class = GeneratorSerializer
    filterset_class = SharedFilter
    permission_classes = [AdminsWrite]

    @extend_schema(request=GeneratorFormSerializer, responses={201: GeneratorSerializer})
    def create(self, request: Request) -> Response:
        """Add a generator, such as one that `trocar cyclegan` wrote."""
        with consume_file(self.validate_body(GeneratorFormSerializer)["zip"]) as file:
            return self.respond(upload_generator(self.user, open_generator(*file)), 201)

    @file_response_schema
    @action(detail=True)
    def bundle(self, request: Request, pk: str) -> HttpResponseBase:
        generator = self.get_object()
        if generator.team_id == self.user.team_id:
            return send_file(request, generator.path, "generator.zip")
        zipped = io.BytesIO(bundle_for(generator, self.user.team_id).to_zip_bytes())
        return FileResponse(zipped, as_attachment=True, filename="generator.zip")
