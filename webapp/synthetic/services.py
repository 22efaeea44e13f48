"""Validates and queues rendering, CycleGAN, translation and adaptation jobs, and stores generators."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings as site
from django.db import transaction
from safetensors import SafetensorError, deserialize

from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.segment.bundle import Bundle
from ml.sim2real.gan.bundle import GeneratorBundle, GeneratorCard
from ml.sim2real.gan.plan import check_domains, render_size
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.render_set import check_render
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources
from ml.training.recipe import RECIPES
from webapp.accounts.models import Team, User
from webapp.cases.models import Case
from webapp.cases.services import fetch_videos
from webapp.core import storage
from webapp.datasets.aliases import alias_function, alias_of, with_aliases
from webapp.datasets.lineage import submit_with_sources
from webapp.datasets.models import Dataset
from webapp.datasets.snapshots import open_snapshot
from webapp.jobs.models import Job, Kind, State
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.registry.runs import recipe_text, snapshot_datasets, training_params
from webapp.synthetic.models import Generator

Mesh = tuple[Path, str]  # the file's path, and its original name
MAX_FETCH_BYTES = 2**27  # from S3 in one request. The job validates larger inputs when it starts


def add_generator(team: Team, bundle: GeneratorBundle, cases: Iterable[UUID] = (), **more: Any) -> Generator:
    card = bundle.card
    generator = Generator(team=team, name=card.name, sha256=bundle.sha256, card=card.model_dump(mode="json"), **more)
    with storage.store_with_row(generator.folder):
        storage.write(generator.path, bundle.to_zip_bytes())
        with transaction.atomic():
            generator.save()
            generator.cases.set(cases)  # type: ignore[arg-type]  # django-stubs expects integer keys
    return generator


def upload_generator(user: User, bundle: GeneratorBundle) -> Generator:
    """Validate and add a generator. If the team already has the bundle, return its existing generator."""
    try:
        deserialize(bundle.weights)
    except SafetensorError:
        raise BadInput(f"{bundle.label}: its weights are damaged") from None
    existing = Generator.objects.restrict(user).filter(sha256=bundle.sha256).first()
    return existing or add_generator(user.team, bundle, created_by=user)


def bundle_for(generator: Generator, team: int) -> GeneratorBundle:
    """Return the generator's bundle for a team. Another team gets aliases for the case names in its card."""
    if generator.team_id == team:
        return generator.bundle
    card = GeneratorCard.model_validate(with_aliases(generator.card, alias_function(generator.team_id)))
    return replace(generator.bundle, card=card)


@dataclass(frozen=True)
class RealFrames:
    """The team's real frames, and the model that finds the instruments in them."""

    datasets: Sequence[Dataset]
    cases: Sequence[Case]
    model: ModelVersion
    bench: bool

    def params(self, user: User) -> dict[str, Any]:
        """Return the job parameters that name these sources, with each dataset at its current revision."""
        return {
            "datasets": snapshot_datasets(user, self.datasets),
            "cases": [str(case.pk) for case in self.cases],
            "model": str(self.model.pk),
            "bench": self.bench,
        }

    @contextmanager
    def open(self, user: User) -> Iterator[Sources | None]:
        """Yield the frames to validate a request against, or None if they are too large to fetch in a request."""
        if not _is_small_enough_to_fetch(self.datasets, self.cases):
            yield None
            return
        with _open_samples(user, *self.datasets) as samples:
            yield real_sources(samples, self.cases, self.model.bundle, self.bench)


def real_sources(samples: Sequence[Sample], cases: Sequence[Case], model: Bundle, bench: bool) -> Sources:
    """Return the samples and the cases' videos as a source of real frames, with case ids aliased."""
    videos = {part: alias_of(case.pk) for case in cases for part in fetch_videos([case])}
    video_cases = {part.path: case for part, case in videos.items()}
    return Sources(samples, videos=list(videos), model=model, bench=bench, video_cases=video_cases)


def instrument_model(user: User) -> ModelVersion:
    """Return the model that finds instruments in the team's analyses."""
    return next(model for model in registry.select_models(user.team, ()) if "instrument" in model.card["classes"])


def mesh_path(job: Job, number: int) -> Path:
    return job.work_folder / f"mesh-{number}"


def published_mesh_path(job: Job, number: int) -> Path:
    """Return where a mesh is kept among the job's results, because the work folder is removed on success."""
    return job.out_folder / f"mesh-{number + 1}{Path(job.params['meshes'][number]).suffix.lower()}"


def stored_meshes(job: Job) -> list[Mesh]:
    """Return the job's meshes that are still stored. Release 0.1.0 deleted them when a job finished."""
    path_of = published_mesh_path if job.state == State.SUCCEEDED else mesh_path
    meshes = [(path_of(job, number), name) for number, name in enumerate(job.params.get("meshes", ()))]
    return [(path, name) for path, name in meshes if storage.exists(path)]


def start_render(user: User, real: RealFrames, name: str, settings: RenderSettings, meshes: Sequence[Mesh]) -> Job:
    with real.open(user) as sources:
        params = _render_params(settings, meshes, sources)
    return _submit(user, Kind.RENDER, real.params(user) | params | {"name": name}, real, meshes)


def start_cyclegan(user: User, real: RealFrames, name: str, renders: Dataset, gan_recipe: str) -> Job:
    with real.open(user) as sources:
        params = _gan_params(gan_recipe, _render_size(user, renders), sources)
    params |= {"name": name, "renders": snapshot_datasets(user, [renders])}
    return _submit(user, Kind.CYCLEGAN, real.params(user) | params, real, more=[renders])


def start_translation(user: User, name: str, renders: Dataset, generator: Generator) -> Job:
    _render_size(user, renders)
    params = {"name": name, "renders": snapshot_datasets(user, [renders]), "generator": str(generator.pk)}
    return submit_with_sources(user, Kind.TRANSLATION, params, [renders], generator.cases.values_list("pk", flat=True))


def start_adaptation(
    user: User, real: RealFrames, name: str, settings: RenderSettings, meshes: list[Mesh], gan_recipe: str, recipe: str
) -> Job:
    """Queue a job that renders frames, translates them with a CycleGAN, and trains on them and the real datasets."""
    with real.open(user) as sources:
        params = _render_params(settings, meshes, sources)
        params |= _gan_params(gan_recipe, (settings.width, settings.height), sources)
    parsed = RECIPES.parse(recipe_text(RECIPES, recipe, "recipe"), "recipe")
    if parsed.training.keep == "best" and not real.datasets:
        raise BadInput('recipe: keeping the best weights takes a labelled dataset. Add one, or set keep = "last"')
    start = real.model if parsed.fine_tune else None
    training, all_datasets = training_params(user, real.datasets, recipe, name, start)
    return _submit(user, Kind.ADAPTATION, real.params(user) | params | training, real, meshes, all_datasets)


def _render_params(settings: RenderSettings, meshes: Sequence[Mesh], sources: Sources | None) -> dict[str, Any]:
    from ml.sim2real.render.own import read_instrument  # trimesh would slow the site's start

    if meshes and "instruments" not in settings.model_fields_set:
        settings = settings.model_copy(update={"instruments": ()})
    check_render(settings, sources or Sources(), [read_instrument(path, name) for path, name in meshes])
    return {"settings": settings.model_dump(mode="json"), "meshes": [name for _, name in meshes]}


def _gan_params(recipe: str, size: tuple[int, int] | None, sources: Sources | None) -> dict[str, Any]:
    text = recipe_text(GAN_RECIPES, recipe, "gan_recipe")
    parsed = GAN_RECIPES.parse(text, "gan_recipe")
    if size and sources is not None:
        check_domains(parsed, size, sources)
    return {"gan_recipe": text}


def _render_size(user: User, renders: Dataset) -> tuple[int, int] | None:
    """Return the renders' size, or None if they are too large to fetch. Refuses a dataset of other frames."""
    if not _is_small_enough_to_fetch([renders]):
        return None
    with _open_samples(user, renders) as samples:
        return render_size(samples)


def _is_small_enough_to_fetch(datasets: Sequence[Dataset], cases: Sequence[Case] = ()) -> bool:
    if not site.S3_URL:
        return True
    sizes = [storage.size(dataset.archive) for dataset in datasets if not dataset.is_corrected]
    return sum(sizes) + sum(part.size for case in cases for part in case.parts.all()) <= MAX_FETCH_BYTES


@transaction.atomic
def _submit(
    user: User, kind: Kind, params: dict, real: RealFrames, meshes: Sequence[Mesh] = (), more: Sequence[Dataset] = ()
) -> Job:
    """Queue the job and store its meshes in one transaction, so that no worker starts it without them."""
    job = submit_with_sources(user, kind, params, [*real.datasets, *more], [case.pk for case in real.cases])
    with storage.store_with_row(job.work_folder):
        for number, (path, _) in enumerate(meshes):
            storage.write(mesh_path(job, number), path.read_bytes())  # a copy: it may be an earlier job's
    return job


@contextmanager
def _open_samples(user: User, *datasets: Dataset) -> Iterator[list[Sample]]:
    with ExitStack() as stack:
        opened = (
            open_snapshot(each, user.team_id, site.FILE_UPLOAD_TEMP_DIR) for each in snapshot_datasets(user, datasets)
        )
        yield [sample for dataset in opened for sample in stack.enter_context(dataset)]
