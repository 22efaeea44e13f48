"""The pages of models and of comparisons between models."""

import json
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ml.classes import CLASSES, ClassName
from ml.training.evaluation.result import Comparison, Evaluation
from webapp.accounts.models import User
from webapp.core.pages import admin_required, get_or_404, get_user, paginate
from webapp.datasets.aliases import CaseNames, alias_function, with_aliases
from webapp.datasets.models import Dataset
from webapp.datasets.previews import filter_previews, preview_frames
from webapp.datasets.services import ready_datasets
from webapp.datasets.sharing import sharing_context
from webapp.jobs.models import Job, Kind
from webapp.registry import services
from webapp.registry.models import ModelVersion, Promotion, Trained

MAX_PROMOTIONS_SHOWN = 8
FRAMES_PER_PAGE = 6
AXIS_LIMITS = (0.02, 0.05, 0.1, 0.2, 0.5, 1)  # the half-widths that a difference's axis can have


@require_safe
def model_list(request: HttpRequest) -> HttpResponse:
    user = get_user(request)
    context = {
        "page": paginate(request, services.usable_models(user)),
        "promoted": services.promoted_model(user.team),
        "earlier": services.rollback_target(user.team),
        "promotions": Promotion.objects.restrict(user).select_related("model", "created_by")[:MAX_PROMOTIONS_SHOWN],
    }
    return render(request, "models/list.html", context)


@require_safe
def model_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, row = get_user(request), get_or_404(request, ModelVersion.objects.all(), pk)
    promoted = services.promoted_model(user.team)
    context = {
        "model": row,
        "scores": [(frames, [dice.get(name) for name in CLASSES]) for frames, dice in row.card["scores"].items()],
        "promoted": promoted,
        "is_promoted": row == promoted,
        "datasets": Dataset.objects.usable(user).filter(pk__in=row.datasets.all()),
    }
    return render(request, "models/model.html", context | card_context(user, row))


def card_context(user: User, row: Trained) -> dict[str, Any]:
    """Return the template context for a model's or generator's card. Other teams see aliases for its cases."""
    names = CaseNames(user, row.cases.values_list("pk", flat=True))
    card = with_aliases(row.card, names if row.team_id == user.team_id else alias_function(row.team_id))
    recipe = json.dumps(card["recipe"], indent=2, ensure_ascii=False)
    return {"card": card, "recipe": recipe} | sharing_context(user, row)


@require_safe
def comparison_list(request: HttpRequest) -> HttpResponse:
    page = paginate(request, Job.objects.restrict(request.user).filter(kind=Kind.EVALUATION))
    known = {str(model.pk): model for model in ModelVersion.objects.restrict(request.user).defer("card")}
    context = {
        "page": page,
        "rows": [(job, [known[pk] for pk in job.params["models"] if pk in known]) for job in page],
        "is_active": any(job.is_active for job in page),
    }
    return render(request, "models/comparisons.html", context)


@admin_required
def new_comparison(request: HttpRequest) -> HttpResponse:
    user = get_user(request)
    context = {
        "models": services.usable_models(user),
        "promoted": services.promoted_model(user.team),
        "datasets": [each for each in ready_datasets(user) if each.origin not in ("rendered", "translated")],
        "chosen": {*request.GET.getlist("model"), *request.GET.getlist("dataset")},
    }
    return render(request, "models/new_comparison.html", context)


@require_safe
def comparison_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, job = get_user(request), get_or_404(request, Job.objects.filter(kind=Kind.EVALUATION), pk)
    known = ModelVersion.objects.restrict(user).in_bulk(job.params["models"])
    models = [known[UUID(pk)] for pk in job.params["models"]]
    names = CaseNames(user, job.sources.values_list("case", flat=True))
    context = {
        "job": job,
        "error": names(job.error or ""),
        "models": models,
        "promoted": services.promoted_model(user.team),
        "datasets": Dataset.objects.usable(user).filter(pk__in=[each["id"] for each in job.params["datasets"]]),
    }
    if job.result:
        evaluation = Evaluation.model_validate(job.result)
        frames = filter_previews(preview_frames(job, user.team_id), showing=request.GET.get("showing", ""))
        page = paginate(request, sorted(frames, key=lambda frame: -frame.disagreement), FRAMES_PER_PAGE)
        context |= {
            "found": evaluation,
            "warnings": list(map(names, evaluation.warnings)),
            "classes": [table for name in CLASSES if (table := _class_table(evaluation, name, names))["rows"]],
            "page": page,
            "frames": [(frame, names(frame.case), list(zip(models, frame.models, strict=True))) for frame in page],
        }
    return render(request, "models/comparison.html", context)


def _class_table(evaluation: Evaluation, name: ClassName, names: CaseNames) -> dict[str, Any]:
    """Return the scores and comparisons of one class, for the comparison page."""
    rows = [(model, model.classes[name]) for model in evaluation.models if name in model.classes]
    cases = sorted({case for _, scores in rows for case in scores.cases}, key=names)
    return {
        "name": name,
        "rows": rows,
        "verdicts": [(each, _axis(each)) for each in evaluation.comparisons if each.class_name == name],
        "cases": [
            (names(case), [(scores.cases.get(case), case in model.seen_cases) for model, scores in rows])
            for case in cases
        ],
    }


def _axis(compared: Comparison) -> dict[str, Any] | None:
    """Return the positions of a difference and its confidence interval, as percentages along an SVG axis."""
    if compared.difference is None or compared.interval is None:
        return None
    limit = next((each for each in AXIS_LIMITS if each >= max(map(abs, compared.interval))), AXIS_LIMITS[-1])
    positions = [0.5 + max(-1, min(1, value / limit)) / 2 for value in (*compared.interval, compared.difference)]
    return {"reach": limit} | {
        key: f"{position:.2%}" for key, position in zip(("low", "high", "at"), positions, strict=True)
    }
