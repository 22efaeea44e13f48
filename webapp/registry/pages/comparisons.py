"""Comparisons of models: their list, the form that starts one, and its scores and frames."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ml.classes import CLASSES, ClassName
from ml.training.evaluation.result import Comparison, Evaluation
from webapp.core.pages import find, for_admins, page_of, user_of
from webapp.datasets import albums
from webapp.datasets.models import Dataset
from webapp.datasets.pages import CaseNames
from webapp.datasets.services import ready_datasets
from webapp.jobs.models import Job, Kind
from webapp.registry import services
from webapp.registry.models import ModelVersion

FRAMES_A_PAGE = 6
REACHES = (0.02, 0.05, 0.1, 0.2, 0.5, 1)  # of a difference's axis, each way


@require_safe
def comparisons(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Job.objects.restrict(request.user).filter(kind=Kind.EVALUATION))
    known = {str(model.pk): model for model in ModelVersion.objects.restrict(request.user).defer("card")}
    context = {
        "page": page,
        "rows": [(job, [known[pk] for pk in job.params["models"] if pk in known]) for job in page],
        "is_active": any(job.is_active for job in page),
    }
    return render(request, "models/comparisons.html", context)


@for_admins
def new_comparison(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    context = {
        "models": services.usable_models(user),
        "promoted": services.promoted(user.team),
        "datasets": [each for each in ready_datasets(user) if each.origin not in ("rendered", "translated")],
        "chosen": {*request.GET.getlist("model"), *request.GET.getlist("dataset")},
    }
    return render(request, "models/new_comparison.html", context)


@require_safe
def comparison(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, job = user_of(request), find(request, Job.objects.filter(kind=Kind.EVALUATION), pk)
    known = ModelVersion.objects.restrict(user).in_bulk(job.params["models"])
    models, names = (
        [known[UUID(pk)] for pk in job.params["models"]],
        CaseNames(user, job.sources.values_list("case", flat=True)),
    )
    context = {
        "job": job,
        "error": names(job.error or ""),
        "models": models,
        "promoted": services.promoted(user.team),
        "datasets": Dataset.objects.usable(user).filter(pk__in=[each["id"] for each in job.params["datasets"]]),
    }
    if job.result:
        found = Evaluation.model_validate(job.result)
        leaves = albums.narrowed(albums.leaves_of(job, user.team_id), showing=request.GET.get("showing", ""))
        page = page_of(request, sorted(leaves, key=lambda leaf: -leaf.disagreement), FRAMES_A_PAGE)
        context |= {
            "found": found,
            "warnings": list(map(names, found.warnings)),
            "classes": [table for name in CLASSES if (table := _table(found, name, names))["rows"]],
            "page": page,
            "frames": [(leaf, names(leaf.case), list(zip(models, leaf.models, strict=True))) for leaf in page],
        }
    return render(request, "models/comparison.html", context)


def _table(found: Evaluation, name: ClassName, names: CaseNames) -> dict[str, Any]:
    rows = [(model, model.classes[name]) for model in found.models if name in model.classes]
    cases = sorted({case for _, scores in rows for case in scores.cases}, key=names)
    return {
        "name": name,
        "rows": rows,
        "verdicts": [(each, _axis(each)) for each in found.comparisons if each.class_name == name],
        "cases": [
            (names(case), [(scores.cases.get(case), case in model.seen_cases) for model, scores in rows])
            for case in cases
        ],
    }


def _axis(compared: Comparison) -> dict[str, Any] | None:
    """Where the difference and its interval lie, as SVG takes it."""
    if compared.difference is None or compared.interval is None:
        return None
    reach = next((each for each in REACHES if each >= max(map(abs, compared.interval))), REACHES[-1])
    places = [0.5 + max(-1, min(1, value / reach)) / 2 for value in (*compared.interval, compared.difference)]
    return {"reach": reach} | {key: f"{place:.2%}" for key, place in zip(("low", "high", "at"), places, strict=True)}
