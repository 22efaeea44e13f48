"""Writes a dataset in a labelling tool's format."""

from ml.datasets.export import export_dataset
from ml.progress import Progress
from webapp.jobs.models import Job
from workers import inputs


def run(job: Job, progress: Progress) -> None:
    with inputs.open_datasets(job) as [samples]:
        export_dataset(samples, job.params["format"], job.out_folder / f"{job.params['format']}.zip", progress)
