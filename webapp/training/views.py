"""The list, form and detail pages of training, rendering and CycleGAN runs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from ml.recipes import Recipes
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.settings import KINDS, RenderSettings
from ml.training.curves import draw_charts
from ml.training.recipe import RECIPES
from webapp.cases.models import Case
from webapp.core import storage
from webapp.core.pages import admin_required, get_or_404, get_user, paginate
from webapp.core.queries import apply_filters
from webapp.datasets.aliases import CaseNames
from webapp.datasets.models import Dataset
from webapp.datasets.services import ready_datasets
from webapp.jobs.api import JobFilter
from webapp.jobs.models import Job, Kind, State
from webapp.registry import services
from webapp.registry.models import ModelVersion
from webapp.registry.runs import is_synthetic
from webapp.synthetic.models import Generator
from webapp.synthetic.services import stored_meshes

MAX_CASES_LISTED = 200
SYNTHETIC_RECIPE = "new-instrument"  # needs no real frames to validate on


@dataclass(frozen=True)
class RunKind:
    title: str
    about: str
    parts: tuple[str, ...]  # the sections of its form
    recipe: str = ""


RUN_KINDS: dict[str, RunKind] = {
    Kind.TRAINING: RunKind(
        "Train a model", "Fine-tunes a model on your labelled frames, or trains a new one.", ("labelled",), "fine-tune"
    ),
    Kind.ADAPTATION: RunKind(
        "Learn a new instrument",
        "Renders it, makes the renders look like your footage, and trains on them. It needs no labels.",
        ("real", "render", "gan"),
        SYNTHETIC_RECIPE,
    ),
    Kind.RENDER: RunKind("Render", "Draws instruments, with exact masks, over your own tissue.", ("real", "render")),
    Kind.CYCLEGAN: RunKind(
        "CycleGAN", "Trains a generator that makes renders look like your footage.", ("renders", "real", "gan")
    ),
    Kind.TRANSLATION: RunKind("Translate", "Passes renders through a generator.", ("renders", "generator")),
}
FOLDERS = {"renders/": "Renders", "cyclegan/": "CycleGAN", "translated/": "Translations", "": "Training"}
RECIPE_TITLES = {"gan_recipe": "CycleGAN recipe", "recipe": "Recipe"}


@require_safe
def run_list(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.restrict(request.user).filter(kind__in=RUN_KINDS).select_related("created_by")
    page = paginate(request, apply_filters(request, JobFilter, jobs))
    context = {
        "page": page,
        "rows": [(job, RUN_KINDS[job.kind]) for job in page],
        "has_any": jobs.exists(),
        "kinds": RUN_KINDS,
        "states": State.choices,
        "is_active": any(job.is_active for job in page),
    }
    return render(request, "runs/list.html", context)


@admin_required
def new_run(request: HttpRequest) -> HttpResponse:
    """Show the form for a new run. `?like=` copies a run's settings; `dataset`, `model` and `generator` preselect."""
    user, query = get_user(request), request.GET
    like = None
    with suppress(ValueError):
        like = Job.objects.restrict(user).filter(pk=UUID(query.get("like", "")), kind__in=RUN_KINDS).first()
    name = like.kind if like else query.get("kind", "")
    name = name if name in RUN_KINDS else Kind.TRAINING
    params, kind = like.params if like else {}, RUN_KINDS[name]
    sets = ready_datasets(user)
    synthetic = any(is_synthetic(each) for each in sets if str(each.pk) == query.get("dataset"))
    cases = Case.objects.restrict(user).prefetch_related("parts")
    context = {
        "name": name,
        "kind": kind,
        "kinds": RUN_KINDS,
        "url": f"api:{name}-list",
        "params": params,
        "like": like,
        "has_meshes": like and stored_meshes(like),
        "chosen": {*query.values(), *params.get("cases", ()), *(params.get(key) for key in ("start", "generator"))}
        | {each["id"] for key in ("datasets", "renders") for each in params.get(key, ())},
        "datasets": sets,
        "real_datasets": [each for each in sets if each.origin in (Dataset.Origin.UPLOADED, Dataset.Origin.CORRECTED)],
        "renders": [each for each in sets if each.origin != Dataset.Origin.TRANSLATED and is_synthetic(each)],
        "cases": list(dict.fromkeys([*cases[:MAX_CASES_LISTED], *cases.filter(pk__in=params.get("cases", ()))])),
        "models": services.usable_models(user),
        "promoted": services.promoted_model(user.team),
        "generators": Generator.objects.usable(user),
        "instruments": {each: each.replace("-", " ").capitalize() for each in KINDS},
        "settings": RenderSettings().model_dump() | params.get("settings", {}),
        "recipe": _recipe_editor(RECIPES, SYNTHETIC_RECIPE if synthetic else kind.recipe, params.get("recipe")),
        "gan_recipe": _recipe_editor(GAN_RECIPES, "small", params.get("gan_recipe")),
    }
    return render(request, "runs/new.html", context)


@require_safe
def run_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, job = get_user(request), get_or_404(request, Job.objects.filter(kind__in=[*RUN_KINDS, Kind.EVALUATION]), pk)
    if job.kind == Kind.EVALUATION:
        return redirect("comparison", pk)
    result: Any = job.result or {}
    params, files = job.params, job.files
    sets, models = Dataset.objects.usable(user), ModelVersion.objects.restrict(user)
    names = CaseNames(user, job.sources.values_list("case", flat=True))
    context = {
        "job": job,
        "kind": RUN_KINDS[job.kind],
        "error": names(job.error or ""),
        "stages": [stage for folder in FOLDERS if (stage := _stage(files, folder))],
        "datasets": sets.filter(pk__in=[each["id"] for key in ("datasets", "renders") for each in params.get(key, ())]),
        "cases": [case for case in names.cases.values() if str(case.pk) in params.get("cases", ())],
        "start": models.filter(pk=params.get("start")).first(),
        "model": models.filter(pk=result.get("model")).first(),
        "generator": Generator.objects.restrict(user).filter(pk=result.get("generator")).first(),
        "made_sets": sets.filter(pk__in=[result[key] for key in ("renders", "dataset") if key in result]),
        "recipes": {title: params[key] for key, title in RECIPE_TITLES.items() if key in params},
    }
    return render(request, "runs/run.html", context)


def _recipe_editor(recipes: Recipes, default: str, text: str | None) -> dict[str, Any]:
    shipped = recipes.shipped()
    return {"shipped": shipped, "text": text or shipped.get(default)}


def _stage(files: dict[str, Any], folder: str) -> dict[str, Any] | None:
    """Return the curves and sample image of one stage of a run, or None. The files may vanish as the job ends."""
    table, image = f"{folder}curves.csv", f"{folder}sheet.jpg" if folder else "samples.jpg"
    stage: dict[str, Any] = {}
    with suppress(FileNotFoundError):
        if table in files:
            stage |= {"table": table, "charts": draw_charts(storage.read(files[table]))}
        if image in files:
            stage |= {"picture": image, "version": storage.size(files[image])}
    return stage | {"title": FOLDERS[folder], "folder": folder} if stage else None
