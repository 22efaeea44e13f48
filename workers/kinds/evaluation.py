"""Scores models on the same frames, compares each with the first, and makes previews of their masks."""

from typing import Any

from ml.previews.build import MAX_COMPARED_FRAMES, write_comparison_previews
from ml.progress import Progress, sub_progress
from ml.training.evaluation import evaluate, held_out
from webapp.jobs.models import Job
from webapp.registry.services import load_bundles
from workers import inputs


def run(job: Job, progress: Progress) -> dict[str, Any]:
    models = load_bundles(job.team, job.params["models"])
    with inputs.open_datasets(job) as datasets:
        samples = [sample for dataset in datasets for sample in held_out(dataset)]
        scoring_share = len(samples) / (len(samples) + min(len(samples), MAX_COMPARED_FRAMES))
        evaluation = evaluate(
            models, samples, job.out_folder, sub_progress(progress, 0, scoring_share), work=job.work_folder
        )
        write_comparison_previews(models, samples, job.out_folder, sub_progress(progress, scoring_share, 1))
    return evaluation.model_dump(mode="json")
