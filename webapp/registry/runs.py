"""Validates and queues training and evaluation jobs."""

from collections.abc import Sequence
from typing import Any

from ml.datasets.splits import split_leak_message
from ml.errors import BadInput
from ml.recipes import Recipes
from ml.segment.card import Card
from ml.training.recipe import RECIPES, Recipe
from webapp.accounts.models import User
from webapp.datasets.aliases import alias_of
from webapp.datasets.lineage import submit_with_sources
from webapp.datasets.models import Dataset
from webapp.datasets.option_labels import label_option
from webapp.datasets.snapshots import snapshot
from webapp.jobs.models import Job, Kind
from webapp.registry import services
from webapp.registry.models import ModelVersion


def recipe_text(recipes: Recipes, recipe: str, field: str) -> str:
    """Return a recipe's TOML text. `recipe` is the name of a built-in recipe, or is TOML itself."""
    shipped = recipes.shipped()
    if recipe not in shipped and "=" not in recipe:
        raise BadInput(f"{field}: give the text of a TOML file, or one of {', '.join(shipped)}")
    return shipped.get(recipe, recipe.removeprefix("\N{BYTE ORDER MARK}"))


def start_training(
    user: User, datasets: Sequence[Dataset], recipe: str, name: str, start: ModelVersion | None = None
) -> Job:
    _check_corrected(datasets)
    params, all_datasets = training_params(user, datasets, recipe, name, start)
    _check_validation(datasets, RECIPES.parse(params["recipe"], "recipe"))
    return submit_with_sources(user, Kind.TRAINING, params, all_datasets)


def training_params(
    user: User, datasets: Sequence[Dataset], recipe: str, name: str, start: ModelVersion | None
) -> tuple[dict[str, Any], list[Dataset]]:
    """Return a training job's parameters and all datasets it reads. Fine-tuning adds those of the starting model."""
    for dataset in datasets:
        if shared := dataset.findings.get("cases_across_splits"):
            is_own = dataset.team_id == user.team_id
            cause = split_leak_message(shared).message(label_option) if is_own else "its splits share cases"
            raise BadInput(f"{dataset.name}: {cause}")
    text = recipe_text(RECIPES, recipe, "recipe")
    parsed = RECIPES.parse(text, "recipe")
    if parsed.fine_tune:
        start = start or services.promoted_model(user.team)
    parsed.check_start(Card.model_validate(start.card) if start else None)
    learned = Dataset.objects.usable(user).filter(pk__in=start.datasets.all()) if start and parsed.fine_tune else ()
    earlier = [dataset for dataset in learned if dataset.is_ready and dataset not in datasets]
    params = {
        "name": name or parsed.name,
        "recipe": text,
        "start": str(start.pk) if start else None,
        "datasets": snapshot_datasets(user, datasets),
        "earlier": snapshot_datasets(user, earlier),
    }
    return params, [*datasets, *earlier]


def start_evaluation(
    user: User, datasets: Sequence[Dataset], models: Sequence[ModelVersion], baseline: ModelVersion | None = None
) -> Job:
    """Queue a job that compares models with a baseline, which is the promoted model by default."""
    scored = dict.fromkeys([baseline or services.promoted_model(user.team), *models])
    params = {"models": [str(model.pk) for model in scored], "datasets": snapshot_datasets(user, datasets)}
    return submit_with_sources(user, Kind.EVALUATION, params, datasets)


def snapshot_datasets(user: User, datasets: Sequence[Dataset]) -> list[dict[str, Any]]:
    return [snapshot(dataset, user.team_id) for dataset in datasets]


def is_synthetic(dataset: Dataset) -> bool:
    """Return whether the dataset holds only rendered or translated frames, even if it was uploaded."""
    return not _non_synthetic_cases(dataset)


def _non_synthetic_cases(dataset: Dataset) -> set[str]:
    return {case for case in dataset.findings["case_frames"] if not case.startswith("synthetic-")}


def _check_validation(datasets: Sequence[Dataset], recipe: Recipe) -> None:
    """Refuse a run that needs validation frames if its sets have no real case to hold out."""
    real = {(dataset.team_id, case) for dataset in datasets for case in _non_synthetic_cases(dataset)}
    if not real and recipe.training.keep == "best":
        raise BadInput(
            "recipe: it keeps the weights that score best on real frames, and these sets are all synthetic. Choose "
            'the recipe new-instrument, set keep = "last", or add a set of real, labelled frames'
        )
    if len(real) == 1 and sum(len(dataset.findings["case_frames"]) for dataset in datasets) == 1:
        raise BadInput("All these frames are of one case, so none is left to validate on. Add a set of another case.")


def _check_corrected(datasets: Sequence[Dataset]) -> None:
    """Refuse corrected datasets that cannot be split. Training's own errors would mention folders and flags."""
    corrected = [dataset for dataset in datasets if dataset.is_corrected]
    tested = [{alias_of(case) for case in each.test_cases} & each.tally["case_frames"].keys() for each in corrected]
    trained = {
        case for each, kept in zip(corrected, tested, strict=True) for case in each.tally["case_frames"].keys() - kept
    }
    if any(trained & kept for kept in tested):
        raise BadInput("A case is kept for testing in one of these sets, and not in another. Keep it in both.")
    if len(corrected) == len(datasets) and len(trained) < 2:
        raise BadInput(
            "Training takes frames of two cases or more, besides those kept for testing: one to learn from, and one "
            "to tell whether the model is improving. Correct some frames of another case."
        )
