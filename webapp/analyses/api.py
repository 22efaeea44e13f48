"""The API for cases: its serializers and its viewset."""

from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import FileResponse, Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from ml.video import source
from webapp.analyses import services, table
from webapp.cases.models import MAX_NAME_LENGTH, MAX_TAG_LENGTH, Case, Part, Tag, Thumbnail, normalize_tag
from webapp.cases.services import ReceivedFile, delete, update
from webapp.core import auditing
from webapp.core.api import InputSerializer, TeamViewSet, UniqueList
from webapp.core.auditing import Action
from webapp.core.parsers import get_temporary_path
from webapp.core.permissions import AnyRole
from webapp.core.teams import Row
from webapp.jobs.api import JobSerializer
from webapp.jobs.models import Job, Kind
from webapp.registry.api import ModelField
from webapp.reviews.models import EARLIER_FORMAT, Outcome
from webapp.reviews.search import COUNTS, MAX_SEARCH_LENGTH, CaseFilter
from webapp.tus.fields import UploadField

MAX_CHANGED = 500  # cases, in one request
MAX_EXPORTED = 10_000


class TagField(serializers.RegexField):
    def __init__(self, **kwargs: Any) -> None:
        errors = {"invalid": "A tag cannot hold a comma or a semicolon."}
        super().__init__(r"^[^,;]*$", max_length=MAX_TAG_LENGTH, error_messages=errors, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        return normalize_tag(super().to_internal_value(data))


def _ids_field(limit: int, **more: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.UUIDField(), allow_empty=False, max_length=limit, **more)


class OptionsFormSerializer(InputSerializer):
    bench = serializers.BooleanField(default=False, help_text="The scope is on a bench: measure every view.")
    quick = serializers.BooleanField(default=False, help_text="A few frames a second, and no overlay.")
    model = UniqueList(ModelField(), default=list, help_text="The model to use. Default: the promoted model.")


class AnalysisFormSerializer(OptionsFormSerializer):
    force = serializers.BooleanField(default=False, help_text="Run again even if these settings have results.")


class _NewCaseFormSerializer(OptionsFormSerializer):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH, default="", allow_blank=True)
    tags = UniqueList(TagField(), default=list)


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


class ChangeCaseFormSerializer(InputSerializer):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH, required=False, allow_blank=True)
    tags = UniqueList(TagField(), required=False, help_text="They replace all its tags.")
    add_tags = UniqueList(TagField(), required=False, source="add", help_text="Its other tags stay.")
    remove_tags = UniqueList(TagField(), required=False, source="remove")


class CasesFormSerializer(InputSerializer):
    cases = _ids_field(MAX_CHANGED)


class TagCasesFormSerializer(CasesFormSerializer):
    add = UniqueList(TagField(), default=list)
    remove = UniqueList(TagField(), default=list)


class AnalyseCasesFormSerializer(CasesFormSerializer, AnalysisFormSerializer):
    bench = serializers.BooleanField(default=None, allow_null=True, help_text="Default: each case's last setting.")


class ExportCasesFormSerializer(InputSerializer):
    cases = _ids_field(MAX_EXPORTED, required=False, help_text="Default: all cases that match the filters.")
    analyses = _ids_field(MAX_EXPORTED, required=False, help_text="Job ids, to export specific analyses.")
    rows = serializers.ChoiceField(["cases", "episodes", "comments"], default="cases", help_text="What a row is.")
    search = serializers.CharField(
        max_length=MAX_SEARCH_LENGTH, required=False, help_text="Like the filter, but not part of the URL."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & {"cases", "analyses", "search"}) > 1:
            raise serializers.ValidationError("Give only one of `cases`, `analyses` and `search`.")
        return super().validate(attrs)


class PartSerializer(serializers.ModelSerializer):
    class Meta:
        model = Part
        fields = ["name", "size", "duration_s", "sha256"]


class CaseSerializer(serializers.ModelSerializer):
    parts = PartSerializer(many=True)
    tags = serializers.SerializerMethodField()
    job = JobSerializer(help_text="The analysis that was last asked for.")
    episodes = serializers.IntegerField(
        allow_null=True,
        help_text="Episodes that count after review, or null. From the newest results if `job` has none.",
    )
    unreviewed = serializers.IntegerField(allow_null=True, help_text="Likely and possible episodes with no verdict.")
    possible = serializers.IntegerField(allow_null=True, help_text="Unreviewed episodes that are only possible.")
    bleeding_s = serializers.FloatField(allow_null=True, help_text="The time within the episodes that count.")
    finding = serializers.ChoiceField(Outcome.choices, allow_null=True, help_text="Null until it has results.")
    earlier_detector = serializers.SerializerMethodField(help_text="Whether its results are those of release 0.1.0.")
    thumbnail = serializers.SerializerMethodField(help_text="The URL of a small JPEG, if it has one.")

    class Meta:
        model = Case
        fields = [
            *("id", "name", "tags", "created_at", "parts", "job", "episodes", "unreviewed", "possible"),
            *("bleeding_s", "finding", "earlier_detector", "thumbnail"),
        ]

    def get_earlier_detector(self, case: Case) -> bool:
        return getattr(case, "report_format", None) == EARLIER_FORMAT

    def get_tags(self, case: Case) -> list[str]:
        return [tag.name for tag in case.tags.all()]

    def get_thumbnail(self, case: Case) -> str | None:
        has_thumbnail = getattr(case, "has_thumbnail", False)
        return reverse("api:case-thumbnail", [case.pk], request=self.context["request"]) if has_thumbnail else None


class TagSerializer(serializers.Serializer):
    name = serializers.CharField()
    cases = serializers.IntegerField(help_text="How many cases have the tag.")


class AnalysesSerializer(serializers.Serializer):
    jobs = JobSerializer(many=True, help_text="One for each case.")
    queued = serializers.IntegerField(help_text="How many of the jobs are new.")


class CaseViewSet(TeamViewSet):
    queryset = (
        Case.objects.select_related("job")
        .annotate(**COUNTS)
        .annotate(has_thumbnail=Exists(Thumbnail.objects.filter(case=OuterRef("pk"), jpeg__isnull=False)))
        .prefetch_related("parts", "tags")
    )
    serializer_class = CaseSerializer
    filterset_class = CaseFilter

    @extend_schema(
        request={"application/json": UploadedCaseFormSerializer, "multipart/form-data": CaseFormSerializer},
        responses={201: CaseSerializer},
    )
    def create(self, request: Request) -> Response:
        """Create a case from finished uploads or from the files in a form, and queue its analysis."""
        if isinstance(request.data, dict) and "uploads" in request.data:
            data = self.validate_body(UploadedCaseFormSerializer)
            return self.respond(services.create_from_uploads(self.user, **data), 201)
        data = self.validate_body(CaseFormSerializer)
        files = [ReceivedFile.of(source.Part(get_temporary_path(upload), upload.name)) for upload in data.pop("video")]
        return self.respond(services.create_from_files(self.user, files, **data), 201)

    @extend_schema(request=ChangeCaseFormSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rename the case, or change its tags."""
        update(self.get_object(), **self.validate_body(ChangeCaseFormSerializer))
        return self.respond(self.get_object())

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the case, with every file and frame made from it."""
        delete([self.get_object()])
        return Response(status=204)

    @extend_schema(request=AnalysisFormSerializer, responses={200: JobSerializer, 201: JobSerializer})
    @action(detail=True, methods=["post"])
    def analyses(self, request: Request, pk: str) -> Response:
        """Analyse the case again, or return the job that has these models and options. Earlier results are kept."""
        job, is_new = services.analyse(self.user, self.get_object(), **self.validate_body(AnalysisFormSerializer))
        return self.respond(job, 201 if is_new else 200, JobSerializer)

    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    @action(detail=True)
    def thumbnail(self, request: Request, pk: str) -> HttpResponse:
        """Return a small image from inside the body."""
        if not (jpeg := Thumbnail.objects.filter(case=self.get_object()).values_list("jpeg", flat=True).first()):
            raise Http404
        return HttpResponse(bytes(jpeg), content_type="image/jpeg")

    @extend_schema(responses=TagSerializer(many=True), filters=False)
    @action(detail=False)
    def tags(self, request: Request) -> Response:
        """List the tags that the team uses."""
        used = Tag.objects.filter(case__in=Case.objects.restrict(self.user)).values("name").annotate(cases=Count("pk"))
        return self.get_paginated_response(self.paginate_queryset(used.order_by("name")))

    @extend_schema(request=TagCasesFormSerializer, responses={204: None}, operation_id="cases_tag_several")
    @action(detail=False, methods=["post"])
    def tag(self, request: Request) -> Response:
        """Add or remove tags on several cases."""
        data = self.validate_body(TagCasesFormSerializer)
        with transaction.atomic():
            for case in self._get_cases(data.pop("cases")):
                update(case, **data)
        return Response(status=204)

    @extend_schema(
        request=AnalyseCasesFormSerializer, responses=AnalysesSerializer, operation_id="cases_analyse_several"
    )
    @action(detail=False, methods=["post"])
    def analyse(self, request: Request) -> Response:
        """Analyse several cases again, in the same way as `analyses`."""
        data = self.validate_body(AnalyseCasesFormSerializer)
        cases, bench, done = self._get_cases(data.pop("cases")), data.pop("bench"), []
        for case in cases:
            was_bench = bool(case.job and case.job.params["bench"])
            done.append(services.analyse(self.user, case, bench=was_bench if bench is None else bench, **data))
        answer = {"jobs": [job for job, _ in done], "queued": sum(is_new for _, is_new in done)}
        return self.respond(answer, serializer=AnalysesSerializer)

    @extend_schema(request=CasesFormSerializer, responses={204: None}, operation_id="cases_delete_several")
    @action(detail=False, methods=["post"], url_path="delete", url_name="delete")
    def delete_several(self, request: Request) -> Response:
        """Delete several cases, with every file and frame made from them."""
        cases = self._get_cases(self.validate_body(CasesFormSerializer)["cases"])
        auditing.annotate(request, action=Action.DELETED)
        delete(cases)
        return Response(status=204)

    @extend_schema(request=ExportCasesFormSerializer, responses={(200, "text/csv"): OpenApiTypes.STR}, filters=True)
    @action(detail=False, methods=["post"], permission_classes=[AnyRole])
    def export(self, request: Request) -> FileResponse:
        """Download one CSV of many reviewed cases, with a row for each case, episode or comment."""
        data = self.validate_body(ExportCasesFormSerializer)
        if request.query_params and data.keys() & {"cases", "analyses"}:
            raise ParseError("Give filters, or `cases` or `analyses`, not both.")
        if "analyses" in data:
            visible = Job.objects.restrict(self.user).filter(kind=Kind.ANALYSIS).only("case", "team")
            jobs = _get_all_or_404(visible, data["analyses"])
            auditing.annotate(request, *jobs)
            analyses = [job.pk for job in jobs]
        else:
            cases = self._get_cases(data["cases"]) if "cases" in data else self._search_cases(data.get("search", ""))
            analyses = table.analyses_of(cases)
        auditing.annotate(request, detail=(name := f"{data['rows']}.csv"))
        # Written in full first, because a stream that fails halfway looks like a shorter table. Django closes it.
        file = TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115
        table.write(file, analyses, data["rows"])
        file.seek(0)
        return FileResponse(file, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")

    def _get_cases(self, ids: Sequence[UUID]) -> list[Case]:
        cases = _get_all_or_404(Case.objects.restrict(self.user).select_related("job"), ids)
        auditing.annotate(self.request, *cases)
        return cases

    def _search_cases(self, search: str) -> list[Case]:
        found: QuerySet[Any] = self.filter_queryset(Case.objects.restrict(self.user))
        found = CaseFilter({"search": search}, found).qs
        if len(cases := list(found[: MAX_EXPORTED + 1])) > MAX_EXPORTED:
            raise ParseError(f"One CSV may hold at most {MAX_EXPORTED:,} cases. Narrow them with a filter.")
        auditing.annotate(self.request, *cases)
        return cases


def _get_all_or_404(rows: QuerySet[Row], ids: Sequence[UUID]) -> list[Row]:
    """Return the objects with these ids, in the same order. Raises NotFound if any is missing."""
    found = rows.in_bulk(ids)
    if missing := [pk for pk in ids if pk not in found]:
        raise NotFound(f"The team has no {rows.model._meta.verbose_name} {missing[0]}. It may have been deleted.")
    return [found[pk] for pk in dict.fromkeys(ids)]
