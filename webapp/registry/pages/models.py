"""The list of a team's models, and a model's card."""

import json
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from ml.classes import CLASSES
from webapp.accounts.models import User
from webapp.core.pages import find, page_of, user_of
from webapp.datasets.aliases import aliases, with_aliases
from webapp.datasets.models import Dataset
from webapp.datasets.pages import CaseNames, ownership
from webapp.registry import services
from webapp.registry.models import ModelVersion, Promotion, Trained

PROMOTIONS_SHOWN = 8


@require_safe
def models(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    context = {
        "page": page_of(request, services.usable_models(user)),
        "promoted": services.promoted(user.team),
        "earlier": services.earlier(user.team),
        "promotions": Promotion.objects.restrict(user).select_related("model", "created_by")[:PROMOTIONS_SHOWN],
    }
    return render(request, "models/list.html", context)


@require_safe
def model(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, row = user_of(request), find(request, ModelVersion.objects.all(), pk)
    promoted = services.promoted(user.team)
    context = {
        "model": row,
        "scores": [(frames, [dice.get(name) for name in CLASSES]) for frames, dice in row.card["scores"].items()],
        "promoted": promoted,
        "is_promoted": row == promoted,
        "datasets": Dataset.objects.usable(user).filter(pk__in=row.datasets.all()),
    }
    return render(request, "models/model.html", context | card_of(user, row))


def card_of(user: User, row: Trained) -> dict[str, Any]:
    """Its cases go by their names for their own team, and by aliases for any other."""
    names = CaseNames(user, row.cases.values_list("pk", flat=True))
    card = with_aliases(row.card, names if row.team_id == user.team_id else aliases(row.team_id))
    return {"card": card, "recipe": json.dumps(card["recipe"], indent=2, ensure_ascii=False)} | ownership(user, row)
