"""Queues training and evaluation, once all that can be checked beforehand has been."""

from collections.abc import Sequence
from typing import Any

from ml.datasets.splits import leaky_split
from ml.errors import BadInput
from ml.recipes import Recipes
from ml.training.recipe import RECIPES
from webapp.accounts.models import User
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import submit
from webapp.registry import services
from webapp.registry.models import ModelVersion


def recipe_text(recipes: Recipes, recipe: str, field: str) -> str:
    """`recipe` is a shipped one's name, or TOML."""
    shipped = recipes.shipped()
    if recipe not in shipped and "=" not in recipe:
        raise BadInput(f"{field}: give the text of a TOML file, or one of {', '.join(shipped)}")
    return shipped.get(recipe, recipe.removeprefix("\N{BYTE ORDER MARK}"))


def start_training(
    user: User, datasets: Sequence[Dataset], recipe: str, name: str, start: ModelVersion | None = None
) -> Job:
    return submit(user, Kind.TRAINING, training_params(user, datasets, recipe, name, start))


def training_params(
    user: User, datasets: Sequence[Dataset], recipe: str, name: str, start: ModelVersion | None
) -> dict[str, Any]:
    """A fine-tune mixes in the team's sets that its start learned from."""
    for dataset in datasets:
        if shared := dataset.findings.get("cases_across_splits"):
            raise BadInput(f"{dataset.name}: {leaky_split(shared)}")
    text = recipe_text(RECIPES, recipe, "recipe")
    parsed = RECIPES.parse(text, "recipe")
    if parsed.fine_tune:
        start = start or services.promoted(user.team)
    parsed.check_start(start.bundle.card if start else None)
    learned = start.datasets.all() if start and parsed.fine_tune else ()
    return {
        "name": name or parsed.name,
        "recipe": text,
        "start": str(start.pk) if start else None,
        "datasets": [dataset.reference for dataset in datasets],
        "earlier": [dataset.reference for dataset in learned if dataset.is_ready and dataset not in datasets],
    }


def start_evaluation(
    user: User, datasets: Sequence[Dataset], models: Sequence[ModelVersion], baseline: ModelVersion | None = None
) -> Job:
    """Scores the baseline, which is the promoted model unless one is given, and compares the others with it."""
    scored = dict.fromkeys([baseline or services.promoted(user.team), *models])
    params = {"models": [str(model.pk) for model in scored], "datasets": [dataset.reference for dataset in datasets]}
    return submit(user, Kind.EVALUATION, params)
