"""What the API takes about cases."""

from typing import Any

from django.conf import settings
from rest_framework import serializers

from webapp.cases.models import NAME_LENGTH, TAG_LENGTH, tag_name
from webapp.core.api import Form
from webapp.core.fields import Several
from webapp.registry.api import ModelField
from webapp.reviews.search import MAX_SEARCH_LENGTH
from webapp.tus.fields import UploadField

MAX_CHANGED = 500  # cases, in one request
MOST_EXPORTED = 10_000


class TagField(serializers.RegexField):
    def __init__(self, **kwargs: Any) -> None:
        errors = {"invalid": "A tag cannot hold a comma or a semicolon."}
        super().__init__(r"^[^,;]*$", max_length=TAG_LENGTH, error_messages=errors, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return tag_name(super().to_internal_value(data))


def _ids_field(limit: int, **more: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.UUIDField(), allow_empty=False, max_length=limit, **more)


class OptionsFormSerializer(Form):
    bench = serializers.BooleanField(default=False, help_text="The scope is on a bench: measure every view.")
    quick = serializers.BooleanField(default=False, help_text="A few frames a second, and no overlay.")
    model = Several(ModelField(), default=list, help_text="The model to use. Default: the promoted model.")


class AnalysisFormSerializer(OptionsFormSerializer):
    force = serializers.BooleanField(default=False, help_text="Run again even if these settings have results.")


class _NewCaseFormSerializer(OptionsFormSerializer):
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    tags = Several(TagField(), default=list)


class CaseFormSerializer(_NewCaseFormSerializer):
    video = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),  # the probe's error then names the empty file
        allow_empty=False,
        help_text="Repeat it for a case in several parts, in their order.",
    )


class UploadedCaseFormSerializer(_NewCaseFormSerializer):
    uploads = serializers.ListField(
        child=UploadField(), allow_empty=False, help_text="Finished uploads, in order. They are consumed."
    )

    def to_internal_value(self, data: Any) -> Any:
        limit, uploads = settings.DATA_UPLOAD_MAX_NUMBER_FILES, data.get("uploads")
        if isinstance(uploads, list) and len(uploads) > limit:  # checked before any upload is looked up
            raise serializers.ValidationError({"uploads": [f"A case may have at most {limit} parts."]})
        return super().to_internal_value(data)

    def validate_uploads(self, uploads: list[Any]) -> list[Any]:
        if len(set(uploads)) < len(uploads):
            raise serializers.ValidationError("An upload is named twice.")
        return uploads


class ChangeCaseFormSerializer(Form):
    name = serializers.CharField(max_length=NAME_LENGTH, required=False, allow_blank=True)
    tags = Several(TagField(), required=False, help_text="They replace all its tags.")
    add_tags = Several(TagField(), required=False, source="add", help_text="Its other tags stay.")
    remove_tags = Several(TagField(), required=False, source="remove")


class CasesFormSerializer(Form):
    cases = _ids_field(MAX_CHANGED)


class TagCasesFormSerializer(CasesFormSerializer):
    add = Several(TagField(), default=list)
    remove = Several(TagField(), default=list)


class AnalyseCasesFormSerializer(CasesFormSerializer, AnalysisFormSerializer):
    bench = serializers.BooleanField(default=None, allow_null=True, help_text="Default: each case's last setting.")


class ExportCasesFormSerializer(Form):
    cases = _ids_field(MOST_EXPORTED, required=False, help_text="Default: all cases that match the filters.")
    analyses = _ids_field(MOST_EXPORTED, required=False, help_text="Job ids, to export specific analyses.")
    rows = serializers.ChoiceField(["cases", "episodes", "comments"], default="cases", help_text="What a row is.")
    search = serializers.CharField(
        max_length=MAX_SEARCH_LENGTH, required=False, help_text="Like the filter, but not part of the URL."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & {"cases", "analyses", "search"}) > 1:
            raise serializers.ValidationError("Give only one of `cases`, `analyses` and `search`.")
        return super().validate(attrs)
