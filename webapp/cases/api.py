from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.video import source
from webapp.api import Form, TeamViewSet
from webapp.cases import services
from webapp.cases.models import NAME_LENGTH, Case, Part
from webapp.jobs.api import JobSerializer
from webapp.registry.fields import ModelField, Several
from webapp.uploads import path_of


class PartSerializer(serializers.ModelSerializer):
    class Meta:
        model = Part
        fields = ["name", "size", "duration_s"]


class CaseSerializer(serializers.ModelSerializer):
    parts = PartSerializer(many=True)
    job = JobSerializer(help_text="Its latest analysis.")

    class Meta:
        model = Case
        fields = ["id", "name", "created_at", "parts", "job"]


class AnalysisForm(Form):
    bench = serializers.BooleanField(default=False, help_text="The scope is on a bench: measure every view.")
    quick = serializers.BooleanField(default=False, help_text="A few frames a second, and no overlay.")
    model = Several(ModelField(), default=list, help_text="Pins a model. Without it, the promoted one is used.")


class CaseForm(AnalysisForm):
    video = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),  # the probe refuses it by name
        allow_empty=False,
        help_text="Repeat it for a case in several parts, in their order.",
    )
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)


class CaseViewSet(mixins.DestroyModelMixin, TeamViewSet):
    queryset = Case.objects.select_related("job").prefetch_related("parts")
    serializer_class = CaseSerializer

    @extend_schema(request={"multipart/form-data": CaseForm}, responses={201: CaseSerializer})
    def create(self, request: Request) -> Response:
        """Uploads a recording and queues its analysis."""
        given = self.read(CaseForm)
        files = [source.Part(path_of(upload), upload.name) for upload in given.pop("video")]
        return self.answer(services.create_case(self.user, files, **given), 201)

    @extend_schema(request=AnalysisForm, responses={201: JobSerializer})
    @action(detail=True, methods=["post"])
    def analyses(self, request: Request, pk: str) -> Response:
        """Analyses the case again. Earlier jobs keep their results."""
        job = services.analyse(self.user, self.get_object(), **self.read(AnalysisForm))
        return self.answer(job, 201, JobSerializer)
