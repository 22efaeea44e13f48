"""The list of cases, and the page on which one is uploaded."""

import json
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from webapp.analyses.forms import MOST_CHANGED
from webapp.cases.models import Case, Tag, tag_name
from webapp.core.pages import for_members, page_of, user_of
from webapp.core.queries import filtered
from webapp.jobs.models import ACTIVE, State
from webapp.registry import services as registry
from webapp.reviews.findings import SHOWN_ANALYSIS
from webapp.reviews.models import Findings, Outcome
from webapp.reviews.search import FINDINGS, ORDERS, CaseFilter, tag_key
from webapp.tus.models import uploads_of

CELLS = 200  # of a row's timeline


@require_safe
def case_list(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    cases = Case.objects.restrict(user)
    found = filtered(request, CaseFilter, cases)
    page = page_of(request, found.values_list("pk", flat=True))
    listed = (  # fetched apart, so that the database sorts ids and not pictures
        cases.select_related("job", "thumbnail")
        .annotate(analysis=SHOWN_ANALYSIS)
        .defer("job__outputs")
        .prefetch_related("parts", "tags")
        .in_bulk(list(page))
    )
    results = Findings.objects.select_related("job").defer("episodes", "range_figures", "job__outputs")
    findings = results.in_bulk([case.analysis for case in listed.values() if case.analysis])
    context = {
        "page": page,
        "rows": [_row(listed[pk], findings.get(listed[pk].analysis)) for pk in page if pk in listed],
        "cells": CELLS,
        "has_cases": bool(listed) or cases.exists(),
        "is_changing": any(case.job and case.job.is_active for case in listed.values()),
        "asked": request.GET,
        "filters": [
            _filter(request, "finding", "Finding", "Any finding", [(key, one[0]) for key, one in FINDINGS.items()]),
            _filter(request, "state", "State", "Any state", State.choices),
            _filter(request, "ordering", "Order", "", [(key, one[0]) for key, one in ORDERS.items()]),
        ],
        "tag_filters": _tag_filters(request, cases),
        "earlier": _by_earlier_detector(request, cases, found),
        "unfinished": uploads_of(user).count(),
        "models": registry.versions(user).defer("card"),
    }
    return render(request, "cases/list.html", context)


@for_members
def new_case(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    context = {
        "uploads": uploads_of(user).order_by("created_at"),
        "models": registry.versions(user).defer("card"),
        "most_parts": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return render(request, "cases/new.html", context)


def _filter(request: HttpRequest, name: str, label: str, any_: str, choices: Iterable[tuple[str, Any]]) -> tuple:
    return name, label, any_, [(value, words, value == request.GET.get(name)) for value, words in choices]


def _tag_filters(request: HttpRequest, cases: QuerySet[Case]) -> list[list[tuple[str, str, bool]]]:
    """Return the choices of one drop-down for each tag that is applied, and of one more to add a tag."""
    names = {
        tag_key(name): name for name in Tag.objects.filter(case__in=cases).values_list("name", flat=True).distinct()
    }
    typed = {tag_key(name): name for name in map(tag_name, request.GET.getlist("tag")) if name}
    applied = dict.fromkeys([*typed, *filter(None, request.GET.getlist("tag_key"))], "A tag that no case has")
    choices = (applied | typed | names).items()
    return [
        [(key, name, key == chosen) for key, name in choices if key == chosen or key not in applied]
        for chosen in [*applied, None]
    ]


def _by_earlier_detector(request: HttpRequest, cases: QuerySet[Case], found: QuerySet[Case]) -> dict[str, Any]:
    """Count the cases that need a new analysis. On the list of them, also give the request that queues those found."""
    is_listed = request.GET.get("finding") == Outcome.EARLIER_DETECTOR
    earlier = found if is_listed else CaseFilter({"finding": Outcome.EARLIER_DETECTOR}, cases).qs
    waiting = earlier.exclude(job__state__in=ACTIVE)
    ids = [str(pk) for pk in waiting.values_list("pk", flat=True)[:MOST_CHANGED]] if is_listed else []
    return {"count": waiting.count(), "batch": len(ids), "body": json.dumps({"cases": ids})}


def _row(case: Case, findings: Findings | None) -> dict[str, Any]:
    thumbnail = getattr(case, "thumbnail", None)
    kinds = ("gaps", "sightings", "possible", "episodes")  # later ones lie on top
    return {
        "case": case,
        "findings": findings,
        "tags": [(tag.name, tag_key(tag.name)) for tag in case.tags.all()],
        "picture": thumbnail and thumbnail.jpeg and f"data:image/jpeg;base64,{b64encode(thumbnail.jpeg).decode()}",
        "marks": [(kind, _bars(findings.outline.get(kind, []), findings.duration_s)) for kind in kinds if findings],
    }


def _bars(spans: Iterable[list], duration_s: float) -> str:
    """An SVG path. A bar is at least a cell wide, so that a second of four hours still shows."""
    cells = ([round(time_s / (duration_s or 1) * CELLS) for time_s in span[:2]] for span in spans)
    bars = dict.fromkeys((min(start, CELLS - 1), max(1, end - start)) for start, end in cells)
    return "".join(f"M{start} 0h{width}v1h-{width}z" for start, width in bars)
