"""The steps from renders to a translated dataset, which a job runs singly or in sequence.

Each step has its own subfolder of the job's work folder, and returns a function that adds its database rows.
"""

import shutil
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ml.analysis.report.types import Redaction
from ml.datasets.sample import Sample
from ml.errors import BadInput
from ml.files import staged
from ml.progress import Progress
from ml.redaction.edits import split_by_part
from ml.sim2real.folder import SyntheticMetadata
from ml.sim2real.gan.bundle import GeneratorBundle
from ml.sim2real.gan.recipe import GAN_RECIPES
from ml.sim2real.render.own import read_instrument
from ml.sim2real.render_set import render_set
from ml.sim2real.settings import RenderSettings
from ml.sim2real.sources import Sources
from ml.video.recording import read_recording
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.cases.services import fetch_videos
from webapp.core import storage
from webapp.datasets.lineage import CASE_DELETED, source_case_ids, source_dataset_revisions
from webapp.datasets.services import create_dataset
from webapp.jobs.models import Job
from webapp.redactions.models import Edit
from webapp.registry.services import load_bundles
from webapp.reviews import findings, stored
from webapp.synthetic import services
from webapp.synthetic.services import mesh_path, published_mesh_path, real_sources
from workers import inputs

RENDERS, CYCLEGAN, TRANSLATED = "renders", "cyclegan", "translated"

Publish = Callable[[], dict[str, Any]]


@contextmanager
def open_real_frames(job: Job) -> Iterator[Sources]:
    """Open the datasets and cases that the job takes its real frames from."""
    wanted = job.params["cases"]
    cases = {str(case.pk): case for case in Case.objects.filter(team=job.team_id, pk__in=wanted)}
    if len(cases) < len(wanted):
        raise BadInput(CASE_DELETED)
    [model] = load_bundles(job.team, [job.params["model"]])
    with inputs.open_datasets(job) as datasets:
        sources = real_sources(list(chain(*datasets)), [cases[pk] for pk in wanted], model, job.params["bench"])
        yield replace(sources, redactions=dict(chain(*map(_redactions_by_part, cases.values()))))


def _redactions_by_part(case: Case) -> list[tuple[Path, list[Redaction]]]:
    """Return each file's manual redactions, and the boxes that the case's analysis found across frames."""
    analysis = findings.analyses(case).first()
    found = [each for each in (analysis and stored.report(analysis).redactions) or () if each.box]
    if not (redactions := Edit.objects.filter(case=case).apply_to(found)):
        return []
    parts = fetch_videos([case])
    durations_s = [index.duration_s for index in read_recording(parts).indexes]
    return list(zip([part.path for part in parts], split_by_part(redactions, durations_s), strict=True))


def render(job: Job, sources: Sources, name: str, progress: Progress) -> Publish:
    """Render the job's synthetic frames, and return the function that adds them as a dataset."""
    instruments = [
        read_instrument(storage.fetch(mesh_path(job, n)), mesh) for n, mesh in enumerate(job.params["meshes"])
    ]
    for number in range(len(instruments)):
        shutil.copy(mesh_path(job, number), published_mesh_path(job, number))
    note = render_set(
        RenderSettings(**job.params["settings"]), sources, job.work_folder / RENDERS, instruments, progress
    )
    return partial(_add_dataset, job, _zip_folder(job, RENDERS), name, note)


def train_cyclegan(
    job: Job, renders: Sequence[Sample], sources: Sources, progress: Progress
) -> tuple[GeneratorBundle, Publish]:
    """Train a CycleGAN. Return its generator, and the function that adds it to the team's generators."""
    from ml.sim2real.gan.train import train_generator  # rendering needs no torch

    recipe = GAN_RECIPES.parse(job.params["gan_recipe"], "gan_recipe").model_copy(update={"name": job.params["name"]})
    bundle = train_generator(recipe, renders, sources, job.work_folder / CYCLEGAN, progress)
    return bundle, partial(_add_generator, job, bundle)


def translate(job: Job, bundle: GeneratorBundle, renders: Sequence[Sample], name: str, progress: Progress) -> Publish:
    """Translate renders with a generator, and return the function that adds them as a dataset."""
    from ml.sim2real.gan.translate import translate_set

    note = translate_set(bundle, renders, job.work_folder / TRANSLATED, progress)
    return partial(_add_dataset, job, _zip_folder(job, TRANSLATED), name, note)


def _zip_folder(job: Job, name: str) -> Path:
    """Zip a subfolder of the job's work folder, and return the archive's path."""
    folder, file_name = job.work_folder / name, f"{name}-{job.attempt}.zip"
    with staged(job.work_folder) as scratch, zipfile.ZipFile(scratch / file_name, "w") as archive:
        for path in sorted([*folder.glob("[!.]*.*"), *folder.glob("[!.]*/[!.]*")]):  # skips temporary files
            archive.write(path, path.relative_to(folder))
    return job.work_folder / file_name


def _add_dataset(job: Job, archive: Path, name: str, note: SyntheticMetadata) -> dict[str, Any]:
    team = User.objects.filter(team=job.team_id)  # the job's creator may have left the team
    owner = team.filter(pk=job.created_by_id or 0).first() or team.earliest("pk")
    lineage: dict[str, Any] = {
        "cases": source_case_ids(job, note.background_cases),
        "made_from": source_dataset_revisions(job),
    }
    dataset = create_dataset(owner, archive, f"{note.kind}.zip", name=name, options={}, origin=note.kind, **lineage)
    return {"dataset": str(dataset.pk), "frames": note.frames, "dropped": note.dropped}


def _add_generator(job: Job, bundle: GeneratorBundle) -> dict[str, Any]:
    cases = source_case_ids(job, bundle.card.trained_cases)
    generator = services.add_generator(job.team, bundle, cases, created_by=job.created_by, job=job)
    return {"generator": str(generator.pk)}
