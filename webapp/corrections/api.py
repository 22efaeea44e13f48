from typing import Any

import django_filters as filters
from django.http import Http404, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.classes import CLASSES
from ml.correct.masks import read_drawn_mask
from webapp.cases.models import Case
from webapp.core import trail
from webapp.core.api import Form, TeamViewSet, sends_a_file
from webapp.core.downloads import send_image
from webapp.core.fields import OwnedField, Several
from webapp.core.parsers import path_of
from webapp.core.trail import Action
from webapp.corrections import files, services
from webapp.corrections.models import Correction, Frame
from webapp.datasets.models import Dataset
from webapp.jobs.api import JobFilter, JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry.fields import ModelField

USUAL_COUNT, MOST_COUNT = 20, 500
LONGEST_S = 10**6


class OfferForm(Form):
    case = OwnedField(Case)
    count = serializers.IntegerField(min_value=1, max_value=MOST_COUNT, default=USUAL_COUNT)
    time_s = serializers.FloatField(
        min_value=0,
        max_value=LONGEST_S,
        default=None,
        allow_null=True,
        help_text="Takes the frame at this moment alone.",
    )
    model = Several(ModelField(), default=list, help_text="Whose doubt and masks. Without it, the promoted one's.")


class OfferViewSet(TeamViewSet):
    queryset = Job.objects.filter(kind=Kind.FRAMES)
    serializer_class = JobSerializer
    filterset_class = JobFilter

    @extend_schema(request=OfferForm, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queues a job that takes a case's most doubtful, unlike frames. Its `result` has their ids as `frames`."""
        return self.answer(services.ask_for_frames(self.user, **self.read(OfferForm)), 201)


class CorrectionSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    pixels = serializers.DictField(child=serializers.IntegerField(), help_text="For each class that it labels.")

    class Meta:
        model = Correction
        fields = ["dataset", "pixels", "created_by", "created_at"]


class FrameSerializer(serializers.ModelSerializer):
    correction = CorrectionSerializer(allow_null=True)
    files = serializers.SerializerMethodField(help_text="Name → URL: the frame, the model's masks, the saved ones.")

    class Meta:
        model = Frame
        fields = ["id", "case", "job", "number", "time_s", "width", "height", "doubt", "version", "correction", "files"]

    def get_files(self, frame: Frame) -> dict[str, str]:
        request = self.context["request"]
        return {name: reverse("api:frame-file", [frame.pk, name], request=request) for name in files.names_of(frame)}


class CorrectionForm(Form):
    instrument = serializers.FileField(required=False, help_text="A mask of the frame's size. Without it: unknown.")
    blood = serializers.FileField(required=False, help_text="A mask of the frame's size. Without it: unknown.")
    dataset = OwnedField(Dataset, default=None, help_text="Without it, the newest corrected set, or a new one.")
    version = serializers.IntegerField(default=None, help_text="The frame's, to be refused if it has changed since.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & CLASSES:
            raise serializers.ValidationError("Give a mask of the instruments, of the blood, or of both.")
        return super().validate(attrs)


class FrameFilter(filters.FilterSet):
    case = filters.UUIDFilter("case_id")
    job = filters.UUIDFilter("job_id")
    dataset = filters.UUIDFilter("correction__dataset_id")
    corrected = filters.BooleanFilter("correction", "isnull", exclude=True)


class FrameViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Frames that were taken from cases to be corrected, the most doubtful first."""

    queryset = Frame.objects.select_related("correction__created_by")
    serializer_class = FrameSerializer
    filterset_class = FrameFilter

    @extend_schema(request={"multipart/form-data": CorrectionForm})
    @action(detail=True, methods=["put"])
    def correction(self, request: Request, pk: str) -> Response:
        """Saves masks, in place of any earlier ones, and so puts the frame into a dataset."""
        frame, given = self.get_object(), self.read(CorrectionForm)
        size = frame.width, frame.height
        masks = {
            name: read_drawn_mask(path_of(given[name]), given[name].name, size) for name in CLASSES if name in given
        }
        services.correct(self.user, frame, masks, given["dataset"], given["version"])
        return self.answer(frame)

    @extend_schema(responses={204: None})
    @correction.mapping.delete
    def withdraw(self, request: Request, pk: str) -> Response:
        """Takes the frame out of its dataset. It can be corrected again."""
        services.withdraw(self.get_object())
        trail.note(request, action=Action.CHANGED, detail="taken out of its dataset")
        return Response(status=204)

    @sends_a_file
    def file(self, request: Request, pk: str, name: str) -> HttpResponse:
        """One of the frame's `files`."""
        frame = self.get_object()
        if name not in files.names_of(frame):
            raise Http404
        return send_image(files.of_frame(frame, name), name)

    def perform_destroy(self, instance: Frame) -> None:
        services.remove_frames(Frame.objects.filter(pk=instance.pk))
