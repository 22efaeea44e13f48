"""The endpoints by which a dataset's or a comparison's frames are paged through."""

from typing import Any, get_args

from django.http import HttpResponse
from django.urls import URLPattern, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.classes import CLASSES
from ml.datasets.sample import Split
from ml.previews.archive import LABELS, THUMBNAIL, PreviewFrame
from webapp.core.api import TeamViewSet, sends_a_file
from webapp.core.downloads import send_image
from webapp.datasets import albums


class AttemptSerializer(serializers.Serializer):
    layer = serializers.CharField(help_text="The name of its masks in `files`.")
    dice = serializers.DictField(child=serializers.FloatField(allow_null=True))
    seen = serializers.BooleanField(help_text="Whether it was trained on this frame's case.")


class LeafSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    case = serializers.CharField()
    split = serializers.CharField(allow_null=True)
    labelled = serializers.ListField(child=serializers.CharField(), help_text="The classes that it has a mask for.")
    showing = serializers.ListField(child=serializers.CharField(), help_text="Those whose mask is not empty.")
    models = AttemptSerializer(many=True, help_text="In a comparison, what each model made of it.")
    disagreement = serializers.FloatField(help_text="The share of its pixels on which the models differ.")
    files = serializers.SerializerMethodField(help_text="Name → URL: a small picture, and layers to lay over it.")

    def get_files(self, leaf: PreviewFrame) -> dict[str, str]:
        view, request = self.context["view"], self.context["request"]
        names = [THUMBNAIL, LABELS, *(attempt.layer for attempt in leaf.models)]
        route = f"api:{view.basename}-frame-file"
        return {name: reverse(route, [view.kwargs["pk"], leaf.key, name], request=request) for name in names}


class LeafQuery(serializers.Serializer):
    case = serializers.CharField(required=False)
    split = serializers.ChoiceField(get_args(Split), required=False)
    showing = serializers.ChoiceField(CLASSES, required=False)


class BrowsingViewSet(TeamViewSet):
    @classmethod
    def file_route(cls, prefix: str, basename: str) -> URLPattern:
        """A router would end it in a slash."""
        view = cls.as_view({"get": "frame_file"})
        return path(f"{prefix}/<uuid:pk>/frames/<str:key>/<str:name>", view, name=f"{basename}-frame-file")

    @extend_schema(parameters=[LeafQuery], responses=LeafSerializer(many=True), filters=False)
    @action(detail=True)
    def frames(self, request: Request, pk: str) -> Response:
        """Its frames, to look at. Of a large set, an even sample."""
        leaves = albums.leaves_of(self.get_object(), self.user.team_id)
        rows: Any = albums.narrowed(leaves, **self.query(LeafQuery))
        page = LeafSerializer(self.paginate_queryset(rows), many=True, context=self.get_serializer_context())
        return self.get_paginated_response(page.data)

    @sends_a_file
    def frame_file(self, request: Request, pk: str, key: str, name: str) -> HttpResponse:
        """One of a frame's `files`."""
        return send_image(albums.file_of(self.get_object(), key, name), name)
