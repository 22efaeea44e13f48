"""The case page."""

import json
import math
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from ml.analysis.plan import LEAST_INTERVAL_S
from ml.analysis.report.types import Report
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.core.pages import find, user_of
from webapp.jobs.models import Job, Kind, State, Worker
from webapp.registry import services as registry
from webapp.reviews import findings, stored
from webapp.reviews.search import tag_key

MOST_CLIPS = 50
TABLES = {
    "episodes.csv": "One row an episode",
    "comments.csv": "One row a comment",
    "frames.csv": "One row a frame",
    "report.json": "For scripts",
}


@require_safe
def case_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    case = find(request, Case.objects.select_related("job", "created_by").prefetch_related("parts", "tags"), pk)
    analyses = list(findings.analyses(case).defer("findings__episodes"))
    asked = request.GET.get("analysis")
    shown = next((job for job in analyses if not asked or asked == str(job.pk)), None)
    if asked and not shown:
        raise Http404
    models = list(registry.versions(user_of(request)).defer("card"))
    context: dict[str, Any] = {"case": case, "job": case.job, "shown": None, "models": models}
    context["tags"] = [(tag.name, tag_key(tag.name)) for tag in case.tags.all()]
    if case.job and case.job.state == State.QUEUED:
        context["is_stuck"] = not any(one.is_alive and case.job.queue in one.queues for one in Worker.objects.all())
    if shown:
        names = {str(model.pk): str(model) for model in models}
        used = {job: [names.get(pk, "another model") for pk in job.params["models"]] for job in analyses}
        with suppress(FileNotFoundError):  # the page then says that the results are missing
            context |= _results(case, shown, user_of(request))
            context |= {"shown": shown, "shown_models": used[shown], "analyses": list(used.items())}
    return render(request, "reviews/case.html", context)


def _results(case: Case, analysis: Job, user: User) -> dict[str, Any]:
    report, params = stored.report(analysis), analysis.params
    again = {"model": params["models"], "bench": params["bench"], "quick": params["quick"]}
    clips = list(case.jobs.filter(kind=Kind.CLIP)[:MOST_CLIPS])
    return {
        "report": report,
        "exports": TABLES.items(),
        "mostly_outside": report.coverage.outside_s > report.coverage.measured_s,
        "has_notices": len(report.notices) > report.settings.quick_look,  # which has one, and a note of its own
        "clips": clips,
        "is_clipping": any(clip.is_active for clip in clips),
        "in_full": json.dumps(again | {"quick": False}),
        "as_before": json.dumps({"bench": params["bench"], "quick": params["quick"]}),
        "as_bench": json.dumps(again | {"bench": True}),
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
    """Of the video on the page. That of a quick look has more frames than were analysed."""
    if report.settings.interval_s and not report.settings.quick_look:
        return report.settings.interval_s
    step_s = report.video.duration_s / report.video.frames
    return step_s * math.ceil(LEAST_INTERVAL_S / step_s)
