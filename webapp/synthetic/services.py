"""Queues the steps from renders to a model, once all that can be checked beforehand has been."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.db import transaction

from ml.datasets.options import DatasetOptions
from ml.datasets.reading import open_dataset
from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.sim2real.gan.plan import check_domains, check_renders, render_size
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.render_set import check_render
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources
from ml.training.recipe import RECIPES
from ml.video.source import Part
from webapp import storage
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.datasets.models import Dataset
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.registry.runs import recipe_text, training_params
from webapp.synthetic.models import Generator

Upload = tuple[Path, str]  # where it is, and the user's name for it


@dataclass(frozen=True)
class Real:
    """The team's real frames, and the model that finds the instruments in them."""

    datasets: Sequence[Dataset]
    cases: Sequence[Case]
    model: ModelVersion
    bench: bool

    @property
    def params(self) -> dict[str, Any]:
        return {
            "datasets": [dataset.reference for dataset in self.datasets],
            "cases": [str(case.pk) for case in self.cases],
            "model": str(self.model.pk),
            "bench": self.bench,
        }

    @contextmanager
    def opened(self) -> Iterator[Sources]:
        with _samples(*self.datasets) as samples:
            yield Sources(samples, videos=videos_of(self.cases), model=self.model.bundle, bench=self.bench)


def instrument_model(user: User) -> ModelVersion:
    """The one that the team's analyses find instruments with."""
    return next(model for model in registry.line_up(user.team, ()) if "instrument" in model.card["classes"])


def videos_of(cases: Sequence[Case]) -> list[Part]:
    return [Part(part.path, part.name) for case in cases for part in case.parts.all()]


def mesh_path(job: Job, number: int) -> Path:
    return job.work_folder / f"mesh-{number}"


def start_render(user: User, real: Real, name: str, settings: RenderSettings, meshes: Sequence[Upload]) -> Job:
    with real.opened() as sources:
        params = _render_params(settings, meshes, sources)
    return _submit(user, Kind.RENDER, real.params | params | {"name": name}, meshes)


def start_cyclegan(user: User, real: Real, name: str, renders: Dataset, gan_recipe: str) -> Job:
    with real.opened() as sources, _samples(renders) as samples:
        params = _gan_params(gan_recipe, render_size(samples), sources)
    return submit(user, Kind.CYCLEGAN, real.params | params | {"name": name, "renders": [renders.reference]})


def start_translation(user: User, name: str, renders: Dataset, generator: Generator) -> Job:
    with _samples(renders) as samples:
        check_renders(samples)
    return submit(
        user, Kind.TRANSLATION, {"name": name, "renders": [renders.reference], "generator": str(generator.pk)}
    )


def start_adaptation(
    user: User, real: Real, name: str, settings: RenderSettings, meshes: Sequence[Upload], gan_recipe: str, recipe: str
) -> Job:
    """All the steps in one job. The model that it trains also learns from the labels of the real datasets."""
    with real.opened() as sources:
        params = _render_params(settings, meshes, sources)
        params |= _gan_params(gan_recipe, (settings.width, settings.height), sources)
    parsed = RECIPES.parse(recipe_text(RECIPES, recipe, "recipe"), "recipe")
    if parsed.training.keep == "best" and not real.datasets:
        raise BadInput(
            'recipe: it keeps its best weights, which takes a labelled dataset. Add one, or set keep = "last"'
        )
    params |= training_params(user, real.datasets, recipe, name, real.model if parsed.fine_tune else None)
    return _submit(user, Kind.ADAPTATION, real.params | params, meshes)


def _render_params(settings: RenderSettings, meshes: Sequence[Upload], sources: Sources) -> dict[str, Any]:
    from ml.sim2real.render.own import read_instrument  # trimesh would slow the site's start

    if meshes and "instruments" not in settings.model_fields_set:
        settings = settings.model_copy(update={"instruments": ()})
    check_render(settings, sources, [read_instrument(path, name) for path, name in meshes])
    return {"settings": settings.model_dump(mode="json"), "meshes": [name for _, name in meshes]}


def _gan_params(recipe: str, size: tuple[int, int], sources: Sources) -> dict[str, Any]:
    text = recipe_text(GAN_RECIPES, recipe, "gan_recipe")
    check_domains(GAN_RECIPES.parse(text, "gan_recipe"), size, sources)
    return {"gan_recipe": text}


@transaction.atomic
def _submit(user: User, kind: Kind, params: dict[str, Any], meshes: Sequence[Upload]) -> Job:
    """No worker sees the job until its meshes are in place."""
    job = submit(user, kind, params)
    with storage.new_folder(job.work_folder):
        for number, (path, _) in enumerate(meshes):
            storage.keep(path, mesh_path(job, number))
    return job


@contextmanager
def _samples(*datasets: Dataset) -> Iterator[list[Sample]]:
    """A dataset that has passed its check has been unpacked."""
    with ExitStack() as stack:
        opened = (open_dataset(each.frames, DatasetOptions(**each.options), each.file_name) for each in datasets)
        yield [sample for dataset in opened for sample in stack.enter_context(dataset)]
