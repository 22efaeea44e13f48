"""Trains a model, and adds it to the team's registry."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from ml.datasets.sample import Sample
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.training.recipe import RECIPES
from ml.training.run import train
from webapp.datasets.lineage import source_case_ids
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job
from webapp.registry import services as registry
from workers import inputs


def run(job: Job, progress: Progress) -> Callable[[], dict[str, Any]]:
    return partial(register, job, train_model(job, progress))


def train_model(job: Job, progress: Progress, *extra: Sequence[Sample]) -> Bundle:
    """Train on the job's datasets and on the `extra` ones that the job made, and return the model's bundle."""
    params = job.params
    recipe = RECIPES.parse(params["recipe"], "recipe").model_copy(update={"name": params["name"]})
    start = registry.load_bundles(job.team, [params["start"]])[0] if params["start"] else None
    with inputs.open_datasets(job) as datasets, inputs.open_datasets(job, "earlier") as earlier:
        return train(recipe, [*datasets, *extra], job.work_folder, start, list(chain(*earlier)), progress)


def register(job: Job, bundle: Bundle, *extra_datasets: str) -> dict[str, Any]:
    """Add a trained model to the team's registry, and return the job's result."""
    cases = source_case_ids(job, [*bundle.card.trained_cases, *bundle.card.validated_cases])
    model = registry.register(job.team, bundle, registry.Origin.TRAINED, cases, job=job, created_by=job.created_by)
    used = [reference["id"] for reference in job.params["datasets"] + job.params["earlier"]]
    model.datasets.add(*Dataset.objects.filter(pk__in=[*used, *extra_datasets]))
    return {"model": str(model.pk), "version": model.version, "scores": bundle.card.scores}
