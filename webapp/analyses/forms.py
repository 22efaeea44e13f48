"""What the API takes about cases."""

from typing import Any

from django.conf import settings
from rest_framework import serializers

from webapp.cases.models import NAME_LENGTH, TAG_LENGTH, tag_name
from webapp.core.api import Form
from webapp.core.fields import Several
from webapp.registry.fields import ModelField
from webapp.reviews.search import MAX_SEARCH_LENGTH
from webapp.tus.fields import UploadField

MOST_CHANGED = 500  # cases, in one request
MOST_EXPORTED = 10_000


class TagField(serializers.RegexField):
    def __init__(self, **kwargs: Any) -> None:
        faults = {"invalid": "A tag cannot hold a comma or a semicolon."}
        super().__init__(r"^[^,;]*$", max_length=TAG_LENGTH, error_messages=faults, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return tag_name(super().to_internal_value(data))


def _ids(most: int, **more: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.UUIDField(), allow_empty=False, max_length=most, **more)


class OptionsForm(Form):
    bench = serializers.BooleanField(default=False, help_text="The scope is on a bench: measure every view.")
    quick = serializers.BooleanField(default=False, help_text="A few frames a second, and no overlay.")
    model = Several(ModelField(), default=list, help_text="Pins a model. Without it, the promoted one is used.")


class AnalysisForm(OptionsForm):
    force = serializers.BooleanField(default=False, help_text="Run it even if the case has this very analysis.")


class _NewCaseForm(OptionsForm):
    name = serializers.CharField(max_length=NAME_LENGTH, default="", allow_blank=True)
    tags = Several(TagField(), default=list)


class CaseForm(_NewCaseForm):
    video = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),  # the probe refuses it by name
        allow_empty=False,
        help_text="Repeat it for a case in several parts, in their order.",
    )


class UploadedCaseForm(_NewCaseForm):
    uploads = serializers.ListField(
        child=UploadField(), allow_empty=False, help_text="Finished uploads, in the parts' order. They are used up."
    )

    def to_internal_value(self, data: Any) -> Any:
        most, given = settings.DATA_UPLOAD_MAX_NUMBER_FILES, data.get("uploads")
        if isinstance(given, list) and len(given) > most:  # before each is looked up
            raise serializers.ValidationError({"uploads": [f"A case may have at most {most} parts."]})
        return super().to_internal_value(data)

    def validate_uploads(self, uploads: list[Any]) -> list[Any]:
        if len(set(uploads)) < len(uploads):
            raise serializers.ValidationError("An upload is named twice.")
        return uploads


class ChangeCaseForm(Form):
    name = serializers.CharField(max_length=NAME_LENGTH, required=False, allow_blank=True)
    tags = Several(TagField(), required=False, help_text="They replace all its tags.")
    add_tags = Several(TagField(), required=False, source="add", help_text="Its other tags stay.")
    remove_tags = Several(TagField(), required=False, source="remove")


class CasesForm(Form):
    cases = _ids(MOST_CHANGED)


class TagCasesForm(CasesForm):
    add = Several(TagField(), default=list)
    remove = Several(TagField(), default=list)


class AnalyseCasesForm(CasesForm, AnalysisForm):
    bench = serializers.BooleanField(default=None, allow_null=True, help_text="Without it, as each case was last.")


class ExportCasesForm(Form):
    cases = _ids(MOST_EXPORTED, required=False, help_text="Without it or `analyses`, all that the filters find.")
    analyses = _ids(MOST_EXPORTED, required=False, help_text="Jobs, for analyses other than the cases' own.")
    rows = serializers.ChoiceField(
        ["cases", "episodes", "comments"], default="cases", help_text="What each row is about."
    )
    search = serializers.CharField(
        max_length=MAX_SEARCH_LENGTH, required=False, help_text="As the filter, but it keeps the words out of the URL."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & {"cases", "analyses", "search"}) > 1:
            raise serializers.ValidationError("Give only one of `cases`, `analyses` and `search`.")
        return super().validate(attrs)
