"""The case list, upload and case pages."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from ml.analysis.plan import MIN_INTERVAL_S
from ml.analysis.report.types import Report
from webapp.accounts.models import User
from webapp.analyses.api import MAX_CHANGED
from webapp.cases.models import Case, Tag, normalize_tag
from webapp.core.pages import get_or_404, get_user, member_required, paginate
from webapp.core.queries import apply_filters
from webapp.jobs.models import ACTIVE, Job, Kind, State, Worker
from webapp.registry import services as registry
from webapp.reviews import findings, stored
from webapp.reviews.findings import SHOWN_ANALYSIS
from webapp.reviews.models import Findings, Outcome
from webapp.reviews.search import FINDINGS, ORDERS, CaseFilter, tag_key
from webapp.tus.models import get_user_uploads

CELLS = 200  # the width of the timeline in a row of the list
MAX_CLIPS = 50
TABLES = {
    "episodes.csv": "One row per episode",
    "comments.csv": "One row per comment",
    "frames.csv": "One row per frame",
    "report.json": "For scripts",
}


@require_safe
def case_list(request: HttpRequest) -> HttpResponse:
    user = get_user(request)
    cases = Case.objects.restrict(user)
    found = apply_filters(request, CaseFilter, cases)
    page = paginate(request, found.values_list("pk", flat=True))
    listed = (  # a second query, so that the database sorts ids and not thumbnails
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
        "rows": [_case_row_context(listed[pk], findings.get(listed[pk].analysis)) for pk in page if pk in listed],
        "cells": CELLS,
        "has_cases": bool(listed) or cases.exists(),
        "is_changing": any(case.job and case.job.is_active for case in listed.values()),
        "asked": request.GET,
        "filters": [
            _dropdown(request, "finding", "Finding", "Any finding", [(key, one[0]) for key, one in FINDINGS.items()]),
            _dropdown(request, "state", "State", "Any state", State.choices),
            _dropdown(request, "ordering", "Order", "", [(key, one[0]) for key, one in ORDERS.items()]),
        ],
        "tag_filters": _tag_filters(request, cases),
        "earlier": _earlier_detector_context(request, cases, found),
        "unfinished": get_user_uploads(user).count(),
        "models": registry.versions(user).defer("card"),
    }
    return render(request, "cases/list.html", context)


@member_required
def new_case(request: HttpRequest) -> HttpResponse:
    user = get_user(request)
    context = {
        "uploads": get_user_uploads(user).order_by("created_at"),
        "models": registry.versions(user).defer("card"),
        "max_parts": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return render(request, "cases/new.html", context)


def _dropdown(request: HttpRequest, name: str, label: str, any_: str, choices: Iterable[tuple[str, Any]]) -> tuple:
    """Return the template context for a filter's drop-down list, with the selected choice marked."""
    return name, label, any_, [(value, words, value == request.GET.get(name)) for value, words in choices]


def _tag_filters(request: HttpRequest, cases: QuerySet[Case]) -> list[list[tuple[str, str, bool]]]:
    """Return the choices of one drop-down for each tag that is applied, and of one more to add a tag."""
    used = Tag.objects.filter(case__in=cases).values_list("name", flat=True).distinct()
    names = {tag_key(name): name for name in used}
    typed = {tag_key(name): name for name in map(normalize_tag, request.GET.getlist("tag")) if name}
    applied = dict.fromkeys([*typed, *filter(None, request.GET.getlist("tag_key"))], "A tag that no case has")
    choices = (applied | typed | names).items()
    return [
        [(key, name, key == chosen) for key, name in choices if key == chosen or key not in applied]
        for chosen in [*applied, None]
    ]


def _earlier_detector_context(request: HttpRequest, cases: QuerySet[Case], found: QuerySet[Case]) -> dict[str, Any]:
    """Count the cases that need a new analysis. When they are listed, add the request body that queues them."""
    is_listed = request.GET.get("finding") == Outcome.EARLIER_DETECTOR
    earlier = found if is_listed else CaseFilter({"finding": Outcome.EARLIER_DETECTOR}, cases).qs
    waiting = earlier.exclude(job__state__in=ACTIVE)
    ids = [str(pk) for pk in waiting.values_list("pk", flat=True)[:MAX_CHANGED]] if is_listed else []
    return {"count": waiting.count(), "batch": len(ids), "body": json.dumps({"cases": ids})}


def _case_row_context(case: Case, findings: Findings | None) -> dict[str, Any]:
    thumbnail = getattr(case, "thumbnail", None)
    kinds = ("gaps", "sightings", "possible", "episodes")  # in drawing order
    return {
        "case": case,
        "findings": findings,
        "tags": [(tag.name, tag_key(tag.name)) for tag in case.tags.all()],
        "picture": thumbnail and thumbnail.jpeg and f"data:image/jpeg;base64,{b64encode(thumbnail.jpeg).decode()}",
        "marks": [(kind, _bars(findings.outline.get(kind, []), findings.duration_s)) for kind in kinds if findings],
    }


def _bars(spans: Iterable[list], duration_s: float) -> str:
    """Return an SVG path for time ranges. Each bar is at least one cell wide, so that short ranges stay visible."""
    cells = ([round(time_s / (duration_s or 1) * CELLS) for time_s in span[:2]] for span in spans)
    bars = dict.fromkeys((min(start, CELLS - 1), max(1, end - start)) for start, end in cells)
    return "".join(f"M{start} 0h{width}v1h-{width}z" for start, width in bars)


@require_safe
def case_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    case = get_or_404(request, Case.objects.select_related("job", "created_by").prefetch_related("parts", "tags"), pk)
    analyses = list(findings.analyses(case).defer("findings__episodes"))
    requested = request.GET.get("analysis")
    shown = next((job for job in analyses if not requested or requested == str(job.pk)), None)
    if requested and not shown:
        raise Http404
    models = list(registry.versions(get_user(request)).defer("card"))
    context: dict[str, Any] = {"case": case, "job": case.job, "shown": None, "models": models}
    context["tags"] = [(tag.name, tag_key(tag.name)) for tag in case.tags.all()]
    if case.job and case.job.state == State.QUEUED:
        context["is_stuck"] = not any(one.is_alive and case.job.queue in one.queues for one in Worker.objects.all())
    if shown:
        names = {str(model.pk): str(model) for model in models}
        used = {job: [names.get(pk, "another model") for pk in job.params["models"]] for job in analyses}
        with suppress(FileNotFoundError):  # the page then says that the results are missing
            context |= _results_context(case, shown, get_user(request))
            context |= {"shown": shown, "shown_models": used[shown], "analyses": list(used.items())}
    return render(request, "reviews/case.html", context)


def _results_context(case: Case, analysis: Job, user: User) -> dict[str, Any]:
    report, params = stored.report(analysis), analysis.params
    options = {"model": params["models"], "bench": params["bench"], "quick": params["quick"]}
    clips = list(case.jobs.filter(kind=Kind.CLIP)[:MAX_CLIPS])
    return {
        "report": report,
        "exports": TABLES.items(),
        "mostly_outside": report.coverage.outside_s > report.coverage.measured_s,
        "has_notices": len(report.notices) > report.settings.quick_look,  # a quick look's notice is shown apart
        "clips": clips,
        "is_clipping": any(clip.is_active for clip in clips),
        "in_full": json.dumps(options | {"quick": False}),
        "as_before": json.dumps({"bench": params["bench"], "quick": params["quick"]}),
        "as_bench": json.dumps(options | {"bench": True}),
        "page": {
            "case": case.pk,
            "analysis": analysis.pk,
            "user": {"name": user.username, "reviews": user.is_member, "isAdmin": user.is_admin},
            "overlay": "overlay.mp4" in analysis.outputs and reverse("api:job-file", args=[analysis.pk, "overlay.mp4"]),
            "picturesWithheld": analysis.pictures_withheld,
            "frameSize": [report.video.width, report.video.height],
            "duration": report.video.duration_s,
            "frameStep": _frame_step_s(report),
            "isMeasured": report.summary.max_occupancy is not None,
            "isRanked": not analysis.findings.by_earlier_detector,
            "gaps": [gap.model_dump() for gap in report.coverage.gaps],
            "sightings": [sighting.model_dump() for sighting in report.sightings],
        },
    }


def _frame_step_s(report: Report) -> float:
    """Return the time between frames of the page's video. For a quick look, it has more frames than were analysed."""
    if report.settings.interval_s and not report.settings.quick_look:
        return report.settings.interval_s
    step_s = report.video.duration_s / report.video.frames
    return step_s * math.ceil(MIN_INTERVAL_S / step_s)
