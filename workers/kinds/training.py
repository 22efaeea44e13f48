"""Trains a model, and adds it to the team's registry."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.training.recipe import RECIPES
from ml.training.run import train
from webapp.datasets.models import Dataset
from webapp.jobs.models import PREVIEWS, Job
from webapp.registry import services as registry
from workers import inputs


def run(job: Job, progress: Progress) -> Callable[[], dict[str, Any]]:
    params = job.params
    recipe = RECIPES.parse(params["recipe"], "recipe").model_copy(update={"name": params["name"]})
    start = registry.bundles(job.team, [params["start"]])[0] if params["start"] else None
    with inputs.datasets(job) as datasets, inputs.datasets(job, "earlier") as earlier:
        bundle = train(recipe, datasets, job.work_folder, start, list(chain(*earlier)), progress)
    for name in PREVIEWS[job.kind]:
        shutil.copy(job.work_folder / name, job.out_folder)
    return partial(_register, job, bundle)


def _register(job: Job, bundle: Bundle) -> dict[str, Any]:
    model = registry.register(job.team, bundle, registry.Origin.TRAINED, job=job, created_by=job.created_by)
    used = [reference["id"] for reference in job.params["datasets"] + job.params["earlier"]]
    model.datasets.add(*Dataset.objects.filter(pk__in=used))
    return {"model": str(model.pk), "version": model.version, "scores": bundle.card.scores}
