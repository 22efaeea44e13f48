"""Scores models on the same frames, and compares each with the first."""

from typing import Any

from ml.progress import Progress
from ml.training.evaluation import evaluate, held_out
from webapp.jobs.models import Job
from webapp.registry.services import bundles
from workers import inputs


def run(job: Job, progress: Progress) -> dict[str, Any]:
    with inputs.datasets(job) as datasets:
        samples = [sample for dataset in datasets for sample in held_out(dataset)]
        return evaluate(bundles(job.team, job.params["models"]), samples, job.out_folder, progress).model_dump(
            mode="json"
        )
