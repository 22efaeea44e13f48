"""The pages only read. Their scripts make every change through the API."""

import json
from typing import Any, cast
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from ml.analysis.report.types import Report
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.jobs.models import Job
from webapp.registry import services as registry

CASES_A_PAGE = 25
DOWNLOADS = {
    "report.pdf": "The report, to read or print",
    "overlay.mp4": "The video with its overlay",
    "episodes.csv": "One row an episode",
    "frames.csv": "One row a frame",
    "report.json": "Every figure, for scripts",
}


@require_safe
def case_list(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    cases = Case.objects.restrict(user).select_related("job").prefetch_related("parts")
    page = Paginator(cases, CASES_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "cases/list.html", {"page": page, "models": registry.versions(user)})


@require_safe
def case_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    case = get_object_or_404(Case.objects.restrict(request.user), pk=pk)
    return render(request, "cases/case.html", {"case": case, "job": case.job, **_results(cast(Job, case.job))})


def _results(job: Job) -> dict[str, Any]:
    if not (files := job.files):
        return {}
    options = {"model": job.params["models"], "bench": job.params["bench"], "quick": job.params["quick"]}
    return {
        "report": Report.model_validate_json(files["report.json"].read_bytes()),
        "has_overlay": "overlay.mp4" in files,
        "in_full": json.dumps(options | {"quick": False}),
        "as_bench": json.dumps(options | {"bench": True}),
        "downloads": [(name, about, files[name].stat().st_size) for name, about in DOWNLOADS.items() if name in files],
    }
