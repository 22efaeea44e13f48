"""Adding a team's models, finding and deleting them, and choosing the one that analyses use."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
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
from ml.segment.bundle import Bundle, open_bundle
from webapp.accounts.models import Team, User
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.jobs.models import ACTIVE, Job, Kind
from webapp.registry.aliased import aliased_bundle
from webapp.registry.models import ModelVersion, Promotion

SHORT_CHECKSUM = 12  # digits, as lists show it

Origin = ModelVersion.Origin
_default_bundle = cache(open_bundle)  # which keeps its checksum


@transaction.atomic
def register(team: Team, bundle: Bundle, origin: Origin, cases: Iterable[UUID] = (), **more: Any) -> ModelVersion:
    """Adds a bundle as the team's next version, or returns the version that it already is."""
    deleted = hold(team.pk).deleted_models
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
    with storage.keep_with_row(model.path), tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        bundle.write_zip(zipped := Path(scratch, model.path.name))
        storage.keep(zipped, model.path)
        model.save()
        inherited = ancestor.cases.values_list("pk", flat=True) if ancestor else ()
        model.cases.set(chain(cases, inherited))  # type: ignore[arg-type]  # django-stubs expects integer keys
    return model


@transaction.atomic
def delete(model: ModelVersion) -> None:
    """Results keep their model: they name it, and a plain copy or a clip is made with it."""
    team = hold(model.team_id)
    if model == shipped(team):
        raise Conflict(f"{model} comes with Trocar, and cannot be deleted.")
    if model in line_up(team, ()):
        raise Conflict(f"New analyses use {model}. Promote another model, or roll back, first.")
    naming = Job.objects.filter(team=team, params__icontains=str(model.pk))
    results = {
        "case": naming.filter(kind=Kind.ANALYSIS).values("case").distinct().count(),
        "comparison": naming.filter(kind=Kind.EVALUATION).count(),
    }
    if counted := " and ".join(f"{count} {noun}{pluralize(count)}" for noun, count in results.items() if count):
        raise Conflict(f"{model} stays while results refer to it: it was used for {counted}.")
    if job := naming.filter(state__in=ACTIVE).first():
        raise Conflict(f"The {job.kind} job {job.pk} uses {model}. Wait for it, or cancel it.")
    Promotion.objects.filter(model=model).delete()
    if ModelVersion.objects.filter(pk=model.pk).delete()[0]:  # not if another request came first
        team.deleted_models += 1
        team.save(update_fields=["deleted_models"])


def own(team: Team, model: ModelVersion) -> ModelVersion:
    """A shared model is used as a copy, so that the team's pins and results outlast the sharing."""
    if model.team_id == team.pk:
        return model
    shipped(team)
    return model.copies.filter(team=team).first() or register(
        team, aliased_bundle(model), Origin.COPIED, original=model
    )


def upload(team: Team, bundle: Bundle, user: User | None = None) -> ModelVersion:
    from webapp.registry.vetting import vet  # onnx would slow the start of every job

    vet(bundle)
    shipped(team)  # so that a parent can be found
    return register(team, bundle, Origin.UPLOADED, created_by=user)


def shipped(team: Team) -> ModelVersion:
    """The model that comes with Trocar. The team keeps a copy, so that a pin on it outlasts an upgrade."""
    bundle = _default_bundle()
    return ModelVersion.objects.filter(team=team, sha256=bundle.sha256).first() or register(
        team, bundle, Origin.SHIPPED
    )


def versions(user: User) -> QuerySet[ModelVersion]:
    shipped(user.team)
    return ModelVersion.objects.restrict(user)


def find(team: Team, reference: str) -> ModelVersion:
    """By its id, version number or checksum, or by the word "default" for the shipped one. A shared one, by its id."""
    default = shipped(team)
    if reference == "default":
        return default
    wanted = Q(sha256__startswith=reference.lower()) if len(reference) >= SHORT_CHECKSUM else Q(pk=None)
    shared = Q(pk=None)
    with suppress(ValueError):
        wanted |= Q(version=int(reference)) if len(reference) < 10 else Q(pk=UUID(reference))
        shared = Q(pk=UUID(reference), shared_with=team)
    if not (model := ModelVersion.objects.filter(wanted & Q(team=team) | shared).first()):
        raise BadInput(f"{reference}: the team has no model of that id, version number or checksum")
    return own(team, model)


def bundles(team: Team, ids: Sequence[str]) -> tuple[Bundle, ...]:
    """Those that a job's parameters name, in their order."""
    try:
        return tuple(ModelVersion.objects.get(team=team, pk=pk).bundle for pk in ids)
    except ModelVersion.DoesNotExist:
        raise BadInput("A model of this job has been deleted. Start a new job.") from None


def promoted(team: Team) -> ModelVersion:
    latest = _standing(team).first()
    return latest.model if latest else shipped(team)


def line_up(team: Team, pinned: Sequence[ModelVersion]) -> list[ModelVersion]:
    """The models of an analysis: the pinned or promoted one and, for a class that it lacks, the next that has it."""
    chosen: list[ModelVersion] = []
    classes: set[str] = set()
    for model in [*(pinned or [promotion.model for promotion in _standing(team)]), shipped(team)]:
        if not classes.issuperset(model.card["classes"]):
            chosen.append(model)
            classes.update(model.card["classes"])
    return chosen


@transaction.atomic
def promote(model: ModelVersion, user: User | None = None, replaces: UUID | None = None) -> None:
    """Make new analyses use the model. If `replaces` is given, it must be the id of the model in use."""
    hold(model.team_id)
    if (current := promoted(model.team)) != model:
        _check_in_use(current, replaces)
        Promotion.objects.create(team=model.team, model=model, created_by=user)


@transaction.atomic
def roll_back(team: Team, replaces: UUID | None = None, to: UUID | None = None) -> ModelVersion:
    """Undo the latest promotion, and return the model that is in use again.

    `replaces` and `to` are the ids of the models that the caller expects to be in use before and after.
    """
    hold(team.pk)
    _check_in_use(promoted(team), replaces)
    if (target := earlier(team)) and to not in (None, target.pk):
        raise Conflict(f"Nothing was changed: the promotions have changed, and rolling back now leads to {target}.")
    if not (latest := _standing(team).first()):
        raise BadInput("There is no promotion to roll back: the team uses the model that comes with Trocar.")
    latest.rolled_back_at = timezone.now()
    latest.save()
    return promoted(team)


def earlier(team: Team) -> ModelVersion | None:
    """The model that rolling back would bring into use."""
    promotions = _standing(team)[:2]
    return [*(promotion.model for promotion in promotions), shipped(team)][1] if promotions else None


def _check_in_use(current: ModelVersion, expected: UUID | None) -> None:
    if expected not in (None, current.pk):
        raise Conflict(f"Nothing was changed: the model in use has changed, and is now {current}.")


def _standing(team: Team) -> QuerySet[Promotion]:
    return Promotion.objects.filter(team=team, rolled_back_at=None).select_related("model")


def hold(team: int) -> Team:
    """Makes changes to one team's models and corrections take turns, until the transaction ends."""
    return Team.objects.select_for_update(no_key=True).get(pk=team)


def usable_models(user: User) -> list[ModelVersion]:
    """A shared model that the team has copied stands in the list as that copy."""
    own = versions(user)
    rows = ModelVersion.objects.usable(user).exclude(copies__in=own).order_by("-created_at")
    return list(rows.select_related("team").prefetch_related("shared_with"))
