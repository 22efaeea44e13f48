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
from webapp.core import auditing
from webapp.core.api import InputSerializer, OwnedField, TeamViewSet, UniqueList, file_response_schema
from webapp.core.auditing import Action
from webapp.core.downloads import send_image
from webapp.core.parsers import get_temporary_path
from webapp.corrections import services
from webapp.corrections.models import Correction, Frame
from webapp.corrections.services import frame_file_names, read_file
from webapp.datasets.models import Dataset
from webapp.jobs.api import JobFilter, JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry.api import ModelField

DEFAULT_COUNT, MAX_COUNT = 20, 500
MAX_TIME_S = 10**6


class OfferFormSerializer(InputSerializer):
    case = OwnedField(Case)
    count = serializers.IntegerField(min_value=1, max_value=MAX_COUNT, default=DEFAULT_COUNT)
    time_s = serializers.FloatField(
        min_value=0, max_value=MAX_TIME_S, default=None, allow_null=True, help_text="Take only the frame at this time."
    )
    model = UniqueList(
        ModelField(), default=list, help_text="Gives uncertainty and masks. Default: the promoted model."
    )


class SuggestionViewSet(TeamViewSet):
    queryset = Job.objects.filter(kind=Kind.FRAMES)
    serializer_class = JobSerializer
    filterset_class = JobFilter

    @extend_schema(request=OfferFormSerializer, responses={201: JobSerializer})
    def create(self, request: Request) -> Response:
        """Queue a job that picks a case's most uncertain, varied frames. Its `result` lists their ids as `frames`."""
        return self.respond(services.request_frames(self.user, **self.validate_body(OfferFormSerializer)), 201)


class CorrectionSerializer(serializers.ModelSerializer):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    pixels = serializers.DictField(child=serializers.IntegerField(), help_text="The mask's area, by class.")

    class Meta:
        model = Correction
        fields = ["dataset", "pixels", "created_by", "created_at"]


class FrameSerializer(serializers.ModelSerializer):
    correction = CorrectionSerializer(allow_null=True)
    files = serializers.SerializerMethodField(help_text="Name → URL: the frame, predicted masks, saved masks.")

    class Meta:
        model = Frame
        fields = ["id", "case", "job", "number", "time_s", "width", "height", "doubt", "version", "correction", "files"]

    def get_files(self, frame: Frame) -> dict[str, str]:
        request = self.context["request"]
        return {name: reverse("api:frame-file", [frame.pk, name], request=request) for name in frame_file_names(frame)}


class CorrectionFormSerializer(InputSerializer):
    instrument = serializers.FileField(required=False, help_text="A mask of the frame's size. Omit it if unknown.")
    blood = serializers.FileField(required=False, help_text="A mask of the frame's size. Omit it if unknown.")
    dataset = OwnedField(Dataset, default=None, help_text="Default: the newest corrected set, or a new one.")
    version = serializers.IntegerField(default=None, help_text="The frame's version. If out of date: status 409.")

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
    """Frames taken from cases for correction, the most uncertain first."""

    queryset = Frame.objects.select_related("correction__created_by")
    serializer_class = FrameSerializer
    filterset_class = FrameFilter

    @extend_schema(request={"multipart/form-data": CorrectionFormSerializer})
    @action(detail=True, methods=["put"])
    def correction(self, request: Request, pk: str) -> Response:
        """Save the frame's masks, replacing any earlier ones, and add the frame to a dataset."""
        frame, data = self.get_object(), self.validate_body(CorrectionFormSerializer)
        size = frame.width, frame.height
        masks = {
            name: read_drawn_mask(get_temporary_path(data[name]), data[name].name, size)
            for name in CLASSES
            if name in data
        }
        services.save_correction(self.user, frame, masks, data["dataset"], data["version"])
        return self.respond(frame)

    @extend_schema(responses={204: None})
    @correction.mapping.delete
    def withdraw(self, request: Request, pk: str) -> Response:
        """Remove the frame from its dataset. The frame can be corrected again."""
        services.withdraw_correction(self.get_object())
        auditing.annotate(request, action=Action.CHANGED, detail="taken out of its dataset")
        return Response(status=204)

    @file_response_schema
    def file(self, request: Request, pk: str, name: str) -> HttpResponse:
        """Download one of the frame's `files`."""
        if name not in frame_file_names(frame := self.get_object()):
            raise Http404
        return send_image(read_file(frame, name), name)

    def perform_destroy(self, instance: Frame) -> None:
        services.remove_frames(Frame.objects.filter(pk=instance.pk))
