"""Adds, finds and deletes a team's models, and chooses the models that analyses use."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from ml.errors import BadInput
from ml.segment.bundle import CARD, Bundle, open_bundle
from ml.segment.card import Card
from webapp.accounts.models import Team, User
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.datasets.aliases import alias_function, with_aliases
from webapp.jobs.models import ACTIVE, Job, Kind
from webapp.registry.models import ModelVersion, Promotion

SHORT_CHECKSUM = 12  # digits, as lists show it

Origin = ModelVersion.Origin
_default_bundle = cache(open_bundle)  # cached, so that its checksum is computed once


@transaction.atomic
def register(team: Team, bundle: Bundle, origin: Origin, cases: Iterable[UUID] = (), **more: Any) -> ModelVersion:
    """Add a bundle as the team's next version, or return its existing version."""
    deleted = lock_team(team.pk).deleted_models
    known = ModelVersion.objects.filter(team=team)
    if same := known.filter(sha256=bundle.sha256).first():
        return same
    card = bundle.card
    model = ModelVersion(
        team=team,
        version=known.count() + deleted + 1,
        name=card.name,
        sha256=bundle.sha256,
        card=card.model_dump(mode="json"),
        origin=origin,
        parent=known.filter(sha256=card.parent.sha256).first() if card.parent else None,
        **more,
    )
    if ancestor := model.original or model.parent:
        model.deleted_cases = ancestor.deleted_cases
    with storage.store_with_row(model.path), tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        bundle.write_zip(zipped := Path(scratch, model.path.name))
        storage.move_in(zipped, model.path)
        model.save()
        inherited = ancestor.cases.values_list("pk", flat=True) if ancestor else ()
        model.cases.set(chain(cases, inherited))  # type: ignore[arg-type]  # django-stubs expects integer keys
    return model


@transaction.atomic
def delete(model: ModelVersion) -> None:
    """Delete a model, unless it is the default model, new analyses use it, or a result or job refers to it."""
    team = lock_team(model.team_id)
    if model == default_model(team):
        raise Conflict(f"{model} comes with Trocar, and cannot be deleted.")
    if model in select_models(team, ()):
        raise Conflict(f"New analyses use {model}. Promote another model, or roll back, first.")
    jobs = Job.objects.filter(team=team, params__icontains=str(model.pk))
    results = {
        "case": jobs.filter(kind=Kind.ANALYSIS).values("case").distinct().count(),
        "comparison": jobs.filter(kind=Kind.EVALUATION).count(),
    }
    if counted := " and ".join(f"{count} {noun}{pluralize(count)}" for noun, count in results.items() if count):
        raise Conflict(f"{model} stays while results refer to it: it was used for {counted}.")
    if job := jobs.filter(state__in=ACTIVE).first():
        raise Conflict(f"The {job.kind} job {job.pk} uses {model}. Wait for it, or cancel it.")
    Promotion.objects.filter(model=model).delete()
    if ModelVersion.objects.filter(pk=model.pk).delete()[0]:  # 0 if another request deleted it first
        team.deleted_models += 1
        team.save(update_fields=["deleted_models"])


def own_copy(team: Team, model: ModelVersion) -> ModelVersion:
    """Return the team's own copy of a shared model, so that its results remain valid if the sharing ends."""
    if model.team_id == team.pk:
        return model
    default_model(team)
    copy = model.copies.filter(team=team).first()
    return copy or register(team, aliased_bundle(model), Origin.COPIED, original=model)


def upload(team: Team, bundle: Bundle, user: User | None = None) -> ModelVersion:
    """Validate a bundle from outside the site, and register it."""
    from webapp.registry.validation import validate_bundle  # onnx would slow the start of every job

    validate_bundle(bundle)
    default_model(team)  # registers the default model, which may be the bundle's parent
    return register(team, bundle, Origin.UPLOADED, created_by=user)


def default_model(team: Team) -> ModelVersion:
    """Return the team's copy of the model that comes with Trocar. The copy stays usable after an upgrade."""
    bundle = _default_bundle()
    model = ModelVersion.objects.filter(team=team, sha256=bundle.sha256).first()
    return model or register(team, bundle, Origin.SHIPPED)


def versions(user: User) -> QuerySet[ModelVersion]:
    """Return the models that the user can see, registering the default model first if needed."""
    default_model(user.team)
    return ModelVersion.objects.restrict(user)


def find(team: Team, reference: str) -> ModelVersion:
    """Return a model by its id, version number or checksum, or "default". A shared model is found only by id."""
    default = default_model(team)
    if reference == "default":
        return default
    wanted = Q(sha256__startswith=reference.lower()) if len(reference) >= SHORT_CHECKSUM else Q(pk=None)
    shared = Q(pk=None)
    with suppress(ValueError):
        wanted |= Q(version=int(reference)) if len(reference) < 10 else Q(pk=UUID(reference))
        shared = Q(pk=UUID(reference), shared_with=team)
    if not (model := ModelVersion.objects.filter(wanted & Q(team=team) | shared).first()):
        raise BadInput(f"{reference}: the team has no model of that id, version number or checksum")
    return own_copy(team, model)


def load_bundles(team: Team, ids: Sequence[str]) -> tuple[Bundle, ...]:
    """Return the bundles of the models with these ids, in the same order."""
    try:
        return tuple(ModelVersion.objects.get(team=team, pk=pk).bundle for pk in ids)
    except ModelVersion.DoesNotExist:
        raise BadInput("A model of this job has been deleted. Start a new job.") from None


def promoted_model(team: Team) -> ModelVersion:
    latest = _active_promotions(team).first()
    return latest.model if latest else default_model(team)


def select_models(team: Team, pinned: Sequence[ModelVersion]) -> list[ModelVersion]:
    """Return the models for an analysis: the pinned or promoted one, and the next one for any class that it lacks."""
    chosen: list[ModelVersion] = []
    classes: set[str] = set()
    for model in [*(pinned or [promotion.model for promotion in _active_promotions(team)]), default_model(team)]:
        if not classes.issuperset(model.card["classes"]):
            chosen.append(model)
            classes.update(model.card["classes"])
    return chosen


@transaction.atomic
def promote(model: ModelVersion, user: User | None = None, replaces: UUID | None = None) -> None:
    """Make new analyses use the model. If `replaces` is given, it must be the id of the model in use."""
    lock_team(model.team_id)
    if (current := promoted_model(model.team)) != model:
        _check_expected_model(current, replaces)
        Promotion.objects.create(team=model.team, model=model, created_by=user)


@transaction.atomic
def roll_back(team: Team, replaces: UUID | None = None, to: UUID | None = None) -> ModelVersion:
    """Undo the latest promotion, and return the model that is in use again.

    `replaces` and `to` are the ids of the models that the caller expects to be in use before and after.
    """
    lock_team(team.pk)
    _check_expected_model(promoted_model(team), replaces)
    if (target := rollback_target(team)) and to not in (None, target.pk):
        raise Conflict(f"Nothing was changed: the promotions have changed, and rolling back now leads to {target}.")
    if not (latest := _active_promotions(team).first()):
        raise BadInput("There is no promotion to roll back: the team uses the model that comes with Trocar.")
    latest.rolled_back_at = timezone.now()
    latest.save()
    return promoted_model(team)


def rollback_target(team: Team) -> ModelVersion | None:
    """Return the model that a rollback would bring into use, or None if nothing is promoted."""
    promotions = _active_promotions(team)[:2]
    return [*(promotion.model for promotion in promotions), default_model(team)][1] if promotions else None


def _check_expected_model(current: ModelVersion, expected: UUID | None) -> None:
    if expected not in (None, current.pk):
        raise Conflict(f"Nothing was changed: the model in use has changed, and is now {current}.")


def _active_promotions(team: Team) -> QuerySet[Promotion]:
    return Promotion.objects.filter(team=team, rolled_back_at=None).select_related("model")


def lock_team(team: int) -> Team:
    """Lock the team until the transaction ends, so that its models and corrections change one request at a time."""
    return Team.objects.select_for_update(no_key=True).get(pk=team)


def usable_models(user: User) -> list[ModelVersion]:
    """Return the team's own and shared models. A shared model that the team has copied appears only as the copy."""
    rows = ModelVersion.objects.usable(user).exclude(copies__in=versions(user)).order_by("-created_at")
    return list(rows.select_related("team").prefetch_related("shared_with"))


@dataclass(frozen=True)
class _BundleWithCard(Bundle):
    card_file: bytes

    def read(self, name: str) -> bytes:
        return self.card_file if name == CARD else super().read(name)


def aliased_bundle(model: ModelVersion) -> Bundle:
    """Return the bundle with aliases for the case names in its card. Its checksum changes if any name does."""
    card, bundle = with_aliases(model.card, alias_function(model.team_id)), model.bundle
    if card == with_aliases(model.card, str):
        return bundle
    return _BundleWithCard(bundle.path, model.name, Card.model_validate(card).model_dump_json(indent=2).encode())
