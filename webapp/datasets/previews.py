"""The preview frames of datasets and comparisons, and the endpoints that list them and send their images."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, get_args
from uuid import UUID

import numpy as np
from django.http import Http404, HttpResponse
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from PIL import Image
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.classes import CLASSES
from ml.datasets.sample import Labels, Split
from ml.previews import archive
from ml.previews.archive import LABELS, THUMBNAIL, PreviewFrame, draw_mask_layer, encode_thumbnail
from webapp.core import storage
from webapp.core.api import TeamViewSet, file_response_schema
from webapp.core.downloads import send_image
from webapp.datasets.aliases import alias_function, alias_of
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job


def preview_frames(row: Dataset | Job, team: int) -> list[PreviewFrame]:
    """Return the preview frames of a dataset or comparison. Another team gets aliases instead of names."""
    if isinstance(row, Dataset) and row.is_corrected:
        return _corrected_previews(row)
    job = row.job if isinstance(row, Dataset) else row
    if not (job and archive.FILE in job.outputs):
        return []
    with storage.open_file(job.out_folder / archive.FILE) as file:
        frames = archive.read_frames(file)
    if row.team_id == team:
        return frames
    alias = alias_function(row.team_id)
    return [frame.model_copy(update={"name": f"frame {frame.key}", "case": alias(frame.case)}) for frame in frames]


def filter_previews(frames: list[PreviewFrame], case: str = "", split: str = "", showing: str = "") -> list[Any]:
    return [f for f in frames if case in ("", f.case) and split in ("", f.split) and showing in ("", *f.showing)]


def read_preview_file(row: Dataset | Job, key: str, name: str) -> bytes:
    """Return a preview frame's thumbnail or mask layer. Raises Http404 if there is no such file."""
    with suppress(KeyError, ValueError, FileNotFoundError):
        if isinstance(row, Dataset) and row.is_corrected:
            for correction in row.corrections_at(row.revision).filter(frame=UUID(key)).select_related("frame"):
                frame = correction.frame
                return draw_preview_file(name, frame.path, correction.labels(), frame.width, frame.height)
        elif (job := row.job if isinstance(row, Dataset) else row) and archive.FILE in job.outputs:
            with storage.open_file(job.out_folder / archive.FILE) as file:
                return archive.read_file(file, key, name)
    raise Http404


def _corrected_previews(dataset: Dataset) -> list[PreviewFrame]:
    corrections = dataset.corrections_at(dataset.revision).select_related("frame").order_by("-added")
    return [
        PreviewFrame(
            key=str(correction.frame_id),
            name=correction.frame.name,
            case=alias_of(correction.frame.case_id),
            split="test" if str(correction.frame.case_id) in dataset.test_cases else None,
            labelled=list(correction.pixels),
            showing=[name for name, count in correction.pixels.items() if count],
        )
        for correction in corrections.defer("masks", "frame__masks")
    ]


def draw_preview_file(name: str, image: Path, labels: Labels, width: int, height: int) -> bytes:
    """Draw the thumbnail or the label layer of a corrected frame. Raises KeyError for any other name."""
    if name == archive.THUMBNAIL:
        return encode_thumbnail(np.asarray(Image.open(BytesIO(storage.read(image)))))
    if name == archive.LABELS:
        return draw_mask_layer(labels, width, height)
    raise KeyError(name)


@extend_schema_serializer(component_name="Attempt")
class PredictionSerializer(serializers.Serializer):
    layer = serializers.CharField(help_text="The name of the model's mask layer in `files`.")
    dice = serializers.DictField(child=serializers.FloatField(allow_null=True))
    seen = serializers.BooleanField(help_text="Whether the model was trained on this frame's case.")


@extend_schema_serializer(component_name="Leaf")
class PreviewFrameSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    case = serializers.CharField()
    split = serializers.CharField(allow_null=True)
    labelled = serializers.ListField(child=serializers.CharField(), help_text="The classes that have a mask.")
    showing = serializers.ListField(child=serializers.CharField(), help_text="The classes whose mask is not empty.")
    models = PredictionSerializer(many=True, help_text="In a comparison, each model's prediction.")
    disagreement = serializers.FloatField(help_text="The fraction of pixels on which the models differ.")
    files = serializers.SerializerMethodField(help_text="Name → URL: a thumbnail, and mask layers to draw over it.")

    def get_files(self, frame: PreviewFrame) -> dict[str, str]:
        view, request = self.context["view"], self.context["request"]
        names = [THUMBNAIL, LABELS, *(prediction.layer for prediction in frame.models)]
        route = f"api:{view.basename}-frame-file"
        return {name: reverse(route, [view.kwargs["pk"], frame.key, name], request=request) for name in names}


class PreviewQuery(serializers.Serializer):
    case = serializers.CharField(required=False)
    split = serializers.ChoiceField(get_args(Split), required=False)
    showing = serializers.ChoiceField(CLASSES, required=False)


class PreviewViewSet(TeamViewSet):
    @classmethod
    def file_route(cls, prefix: str, basename: str) -> URLPattern:
        """Return the URL pattern of a frame's files. A router's pattern would end in a slash."""
        view = cls.as_view({"get": "frame_file"})
        return path(f"{prefix}/<uuid:pk>/frames/<str:key>/<str:name>", view, name=f"{basename}-frame-file")

    @extend_schema(parameters=[PreviewQuery], responses=PreviewFrameSerializer(many=True), filters=False)
    @action(detail=True)
    def frames(self, request: Request, pk: str) -> Response:
        """List the preview frames. A large dataset has an evenly spaced sample."""
        frames = preview_frames(self.get_object(), self.user.team_id)
        rows: Any = filter_previews(frames, **self.validate_query(PreviewQuery))
        page = PreviewFrameSerializer(self.paginate_queryset(rows), many=True, context=self.get_serializer_context())
        return self.get_paginated_response(page.data)

    @file_response_schema
    def frame_file(self, request: Request, pk: str, key: str, name: str) -> HttpResponse:
        """Download one of a frame's `files`."""
        return send_image(read_preview_file(self.get_object(), key, name), name)
