"""Finds and sorts a team's cases, for the list and for the API alike."""

import django_filters as filters
from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from webapp.cases.forms import tag_name
from webapp.cases.models import Case, Part, folded
from webapp.jobs.models import State
from webapp.paging import MomentFilter
from webapp.reviews.findings import shown

MOST_SEARCHED = 200  # characters

FINDINGS = {
    "bleeding": ("With bleeding", Q(episodes__gt=0)),
    "unreviewed": ("To review", Q(unreviewed__gt=0)),
    "reviewed": ("Bleeding, all reviewed", Q(episodes__gt=0, unreviewed=0)),
    "none": ("No bleeding found", Q(episodes=0)),
    "unmeasured": ("Not measured", Q(episodes=None, unreviewed=0)),  # with no results, both are null
}
COUNTS = {"episodes": shown("standing"), "unreviewed": shown("unreviewed")}
_STATED_S = Part.objects.filter(case=OuterRef("pk")).order_by().values("case").annotate(s=Sum("duration_s")).values("s")
_LENGTH = Coalesce(shown("duration_s"), Subquery(_STATED_S))
ORDERS = {
    "-created_at": ("Newest first", F("created_at").desc()),
    "created_at": ("Oldest first", F("created_at").asc()),
    "name": ("By name", F("words").asc()),
    "-episodes": ("Most episodes", shown("standing").desc(nulls_last=True)),
    "-duration": ("Longest first", _LENGTH.desc(nulls_last=True)),
}


class CaseFilter(filters.FilterSet):
    search = filters.CharFilter(
        method="with_words", max_length=MOST_SEARCHED, help_text="Words that its name, tags or files' names all hold."
    )
    tag = filters.CharFilter(method="with_tag")
    state = filters.MultipleChoiceFilter("job__state", choices=State.choices, distinct=False)
    finding = filters.ChoiceFilter(
        method="with_finding",
        choices=[(key, label) for key, (label, _) in FINDINGS.items()],
        help_text="As the review has left it.",
    )
    sha256 = filters.CharFilter(method="with_parts", help_text="Those of all its parts, in order, with commas between.")
    created_after = MomentFilter("created_at", "gte")
    created_before = MomentFilter("created_at", "lt")
    ordering = filters.ChoiceFilter(method="in_order", choices=[(key, label) for key, (label, _) in ORDERS.items()])

    def with_words(self, cases: QuerySet[Case], name: str, text: str) -> QuerySet[Case]:
        return cases.filter(*(Q(words__contains=word) for word in folded(text).split()))

    def with_tag(self, cases: QuerySet[Case], name: str, tag: str) -> QuerySet[Case]:
        return cases.filter(tags__name=tag_name(tag))

    def with_finding(self, cases: QuerySet[Case], name: str, key: str) -> QuerySet[Case]:
        return cases.alias(**COUNTS).filter(FINDINGS[key][1])

    def with_parts(self, cases: QuerySet[Case], name: str, digests: str) -> QuerySet[Case]:
        wanted = [digest.strip() for digest in digests.lower().split(",")]
        alike = cases.filter(parts__position=0, parts__sha256=wanted[0])
        return cases.filter(pk__in=[case.pk for case in alike if [part.sha256 for part in case.parts.all()] == wanted])

    def in_order(self, cases: QuerySet[Case], name: str, key: str) -> QuerySet[Case]:
        return cases.order_by(ORDERS[key][1], "-created_at")
