"""Filters and sorts a team's cases, for both the case list page and the API."""

import django_filters as filters
from django import forms
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact, GreaterThan
from django.utils.crypto import salted_hmac
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from webapp.cases.models import Case, Part, Tag, normalize_for_search, normalize_tag
from webapp.core.pagination import UtcDateTimeFilter
from webapp.jobs.models import State
from webapp.reviews.findings import shown_field
from webapp.reviews.models import EARLIER_FORMAT, Outcome

MAX_SEARCH_LENGTH = 200  # characters
MAX_TAG_FILTERS = 20  # no case has more tags

COUNTS = {
    "finding": shown_field("outcome"),
    "episodes": shown_field("standing"),
    **{name: shown_field(name) for name in ("unreviewed", "possible", "bleeding_s", "report_format")},
}
_BY_OUTCOME = {outcome: (outcome.label, Q(Exact(COUNTS["finding"], outcome))) for outcome in Outcome}
FINDINGS: dict[str, tuple[str, Q]] = {
    Outcome.BLEEDING: _BY_OUTCOME[Outcome.BLEEDING],
    Outcome.POSSIBLE: _BY_OUTCOME[Outcome.POSSIBLE],
    "unreviewed": ("To review", Q(GreaterThan(COUNTS["unreviewed"], 0))),
    "reviewed": ("Bleeding, all reviewed", Q(GreaterThan(COUNTS["episodes"], 0), Exact(COUNTS["unreviewed"], 0))),
    Outcome.NONE: _BY_OUTCOME[Outcome.NONE],
    Outcome.UNMEASURED: _BY_OUTCOME[Outcome.UNMEASURED],
    # Includes the cases in which it found bleeding, because all its cases need a new analysis.
    Outcome.EARLIER_DETECTOR: (Outcome.EARLIER_DETECTOR.label, Q(Exact(COUNTS["report_format"], EARLIER_FORMAT))),
}
_PARTS_S = Part.objects.filter(case=OuterRef("pk")).order_by().values("case").annotate(s=Sum("duration_s")).values("s")
_DURATION_S = Coalesce(shown_field("duration_s"), Subquery(_PARTS_S))
ORDERS = {
    "-created_at": ("Newest first", []),
    "created_at": ("Oldest first", [F("created_at").asc()]),
    "name": ("By name", [F("words").asc()]),
    "-bleeding": ("Most bleeding", [shown_field(name).desc(nulls_last=True) for name in ("bleeding_s", "possible")]),
    "-episodes": ("Most episodes", [shown_field("standing").desc(nulls_last=True)]),
    "-duration": ("Longest first", [_DURATION_S.desc(nulls_last=True)]),
}


def tag_key(name: str) -> str:
    """Return the key that replaces a tag in page URLs. A tag may name a patient, and URLs end up in logs."""
    return salted_hmac("webapp.cases.tag", name, algorithm="sha256").hexdigest()[:16]


class _TextListField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[str]:
        texts = [text for one in value or [] if (text := forms.CharField(required=False).clean(one))]
        if len(texts) > MAX_TAG_FILTERS:
            raise forms.ValidationError(f"Give at most {MAX_TAG_FILTERS}.")
        return texts


@extend_schema_field(serializers.ListField(child=serializers.CharField()))
class _RepeatedFilter(filters.Filter):
    field_class = _TextListField


class CaseFilter(filters.FilterSet):
    search = filters.CharFilter(
        method="filter_by_words",
        max_length=MAX_SEARCH_LENGTH,
        help_text="Words to find in its name, tags or file names.",
    )
    tag = _RepeatedFilter(method="filter_by_tags", help_text="Repeat it for cases that have all of several tags.")
    tag_key = _RepeatedFilter(method="filter_by_tag_keys", help_text="A tag's key, as in the pages' URLs.")
    state = filters.MultipleChoiceFilter("job__state", choices=State.choices, distinct=False)
    finding = filters.ChoiceFilter(
        method="filter_by_finding",
        choices=[(str(key), label) for key, (label, _) in FINDINGS.items()],
        help_text="The finding after review.",
    )
    sha256 = filters.CharFilter(
        method="filter_by_checksums", help_text="Its parts' checksums, in order, comma-separated."
    )
    created_after = UtcDateTimeFilter("created_at", "gte")
    created_before = UtcDateTimeFilter("created_at", "lt")
    ordering = filters.ChoiceFilter(
        method="apply_ordering", choices=[(key, label) for key, (label, _) in ORDERS.items()]
    )

    def filter_by_words(self, cases: QuerySet[Case], name: str, text: str) -> QuerySet[Case]:
        return cases.filter(*(Q(words__contains=word) for word in normalize_for_search(text).split()))

    def filter_by_tags(self, cases: QuerySet[Case], name: str, tags: list[str]) -> QuerySet[Case]:
        return cases.filter(*(Exists(Tag.objects.filter(case=OuterRef("pk"), name=normalize_tag(tag))) for tag in tags))

    def filter_by_tag_keys(self, cases: QuerySet[Case], name: str, keys: list[str]) -> QuerySet[Case]:
        """Keep the cases that have all these tags, each given by the key that stands for it in URLs."""
        used = Tag.objects.filter(case__in=cases.values("pk")).values_list("name", flat=True).distinct()
        tags = {tag_key(tag): tag for tag in used}
        return self.filter_by_tags(cases, name, [tags[key] for key in keys]) if tags.keys() >= {*keys} else cases.none()

    def filter_by_finding(self, cases: QuerySet[Case], name: str, key: str) -> QuerySet[Case]:
        return cases.filter(FINDINGS[key][1])

    def filter_by_checksums(self, cases: QuerySet[Case], name: str, digests: str) -> QuerySet[Case]:
        """Keep the cases whose video files have exactly these comma-separated SHA-256 digests, in order."""
        wanted = [digest.strip() for digest in digests.lower().split(",")]
        found = cases.filter(parts__position=0, parts__sha256=wanted[0])
        return cases.filter(pk__in=[case.pk for case in found if [part.sha256 for part in case.parts.all()] == wanted])

    def apply_ordering(self, cases: QuerySet[Case], name: str, key: str) -> QuerySet[Case]:
        return cases.order_by(*ORDERS[key][1], "-created_at")
