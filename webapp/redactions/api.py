"""The endpoints that list, hide and restore areas of a case."""

import math
from collections.abc import Sequence
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ml.analysis.report.types import Redaction
from webapp.core import auditing
from webapp.core.api import InputSerializer
from webapp.jobs.api import JobSerializer
from webapp.redactions import services
from webapp.redactions.models import Edit
from webapp.reviews import stored
from webapp.reviews.api import AnalysisFilesViewSet, AnalysisQuery, SecondsField
from webapp.reviews.findings import analysis_of

MAX_CHANGES = 100  # areas to hide, and to restore, in one request
MAX_PIXELS = 100_000
MAX_DETAILED = 3  # an audit entry has room to list this many changes


class StrictSerializer(serializers.Serializer):
    """Rejects unknown keys in a nested object, where a misspelt `box` would blur the whole frame."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := sorted(data.keys() - self.fields.keys())):
            raise serializers.ValidationError({name: ["There is no such field."] for name in unknown})
        return super().to_internal_value(data)


class PixelsField(serializers.FloatField):
    def __init__(self, min_value: float = -MAX_PIXELS) -> None:
        super().__init__(min_value=min_value, max_value=MAX_PIXELS, help_text="In pixels of `video` in report.json.")

    def to_internal_value(self, data: Any) -> float:
        if math.isnan(pixels := super().to_internal_value(data)):
            self.fail("invalid")
        return pixels


class RedactionBoxSerializer(StrictSerializer):
    left = PixelsField()
    top = PixelsField()
    width = PixelsField(min_value=0)
    height = PixelsField(min_value=0)


class RedactionSerializer(StrictSerializer):
    kind = serializers.ChoiceField(["text", "outside", "manual"])
    start_s = SecondsField()
    end_s = SecondsField()
    box = RedactionBoxSerializer(allow_null=True, help_text="Null for the whole frame.")


class HideSerializer(StrictSerializer):
    start_s = SecondsField(required=False, help_text="Default: the start of the case.")
    end_s = SecondsField(required=False, help_text="Default: the end of the case.")
    box = RedactionBoxSerializer(required=False, allow_null=True, help_text="Omit it to blur the whole frame.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.get("box") and not attrs.keys() >= {"start_s", "end_s"}:
            raise serializers.ValidationError("Give a box, or both start_s and end_s.")
        return attrs


class EditSerializer(InputSerializer, AnalysisQuery):
    hide = serializers.ListField(child=HideSerializer(), max_length=MAX_CHANGES, default=list)
    restore = serializers.ListField(
        child=RedactionSerializer(), max_length=MAX_CHANGES, default=list, help_text="Entries of `redactions`."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = super().validate(attrs)
        if not attrs["hide"] and not attrs["restore"]:
            raise serializers.ValidationError("Give an area to hide or to restore.")
        return attrs


class RedactionListSerializer(serializers.Serializer):
    text_checked = serializers.BooleanField(help_text="False for an analysis by 0.1.0, until it has been checked.")
    redactions = RedactionSerializer(many=True, help_text="Everything that is hidden, in order of start.")
    restored = RedactionSerializer(many=True, help_text="What Trocar hid, and a user restored.")


class RedactionJobsSerializer(serializers.Serializer):
    jobs = JobSerializer(many=True, help_text="One for each analysis whose images are being redrawn.")


class RedactionViewSet(AnalysisFilesViewSet):
    serializer_class = RedactionJobsSerializer
    pagination_class = None

    @extend_schema(parameters=[AnalysisQuery], responses=RedactionListSerializer)
    def show(self, request: Request, pk: str) -> Response:
        """List what is hidden in the case's images: text, views outside the body, and areas that users marked."""
        case = self.get_object()
        found = stored.report(analysis_of(case, self.validate_query(AnalysisQuery).get("analysis"))).redactions
        edits = Edit.objects.filter(case=case)
        redactions = edits.apply_to(found or ())
        data = {"text_checked": found is not None, "redactions": redactions, "restored": edits.restored()}
        return self.respond(data, serializer=RedactionListSerializer)

    @extend_schema(request=EditSerializer, responses={202: RedactionJobsSerializer})
    def edit(self, request: Request, pk: str) -> Response:
        """Hide or restore areas in every output of the case. Its images are withheld until the jobs succeed."""
        case, data = self.get_object(), self.validate_body(EditSerializer)
        analysis = analysis_of(case, data.get("analysis"))
        hide = [_manual_redaction(area, analysis.findings.duration_s) for area in data["hide"]]
        restore = [Redaction.model_validate(area) for area in data["restore"]]
        jobs = services.edit(self.user, analysis, hide, restore)
        auditing.annotate(request, detail="; ".join([*_describe("restored", restore), *_describe("hid", hide)]))
        return self.respond({"jobs": jobs}, 202)

    @extend_schema(request=None, responses={202: RedactionJobsSerializer})
    def check(self, request: Request, pk: str) -> Response:
        """Search the case's 0.1.0 analyses for text and hide it. Also restart any redrawing that stopped."""
        jobs = services.queue_text_redaction(self.user, self.get_object())
        auditing.annotate(request, detail="asked to check for text")
        return self.respond({"jobs": jobs}, 202)


def _manual_redaction(area: dict[str, Any], duration_s: float) -> Redaction:
    """Return a manual redaction, rounded to whole pixels and milliseconds so that report.json matches it exactly."""
    if box := area.get("box"):
        left, top = math.floor(box["left"]), math.floor(box["top"])
        right, bottom = math.ceil(box["left"] + box["width"]), math.ceil(box["top"] + box["height"])
        box = {"left": left, "top": top, "width": right - left, "height": bottom - top}
    start_s, end_s = round(area.get("start_s", 0), 3), round(area.get("end_s", duration_s), 3)
    return Redaction.model_validate({"kind": "manual", "start_s": start_s, "end_s": end_s, "box": box})


def _describe(verb: str, redactions: Sequence[Redaction]) -> list[str]:
    """Return the audit log's description of a change."""
    if len(redactions) > MAX_DETAILED:
        return [f"{verb} {len(redactions)} areas"]
    return [
        f"{verb} {each.kind} {'box' if each.box else 'frames'}, {each.start_s:g} to {each.end_s:g} s"
        for each in redactions
    ]
