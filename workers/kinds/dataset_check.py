"""Reports what a dataset holds, or why it cannot be trained on, and makes its preview images."""

from typing import Any, cast

from ml.datasets.check import check_dataset
from ml.previews.build import write_dataset_previews
from ml.progress import Progress, sub_progress
from webapp.datasets.models import Dataset
from webapp.datasets.option_labels import label_option
from webapp.datasets.snapshots import open_archive
from webapp.jobs.models import Job


def run(job: Job, progress: Progress) -> dict[str, Any]:
    [snapshot] = job.params["datasets"]
    with open_archive(cast(Dataset, job.dataset), snapshot["options"], job.out_folder) as samples:
        report = check_dataset(samples, sub_progress(progress, 0, 0.6), label_option)
        write_dataset_previews(samples, job.out_folder, sub_progress(progress, 0.6, 1))
    return report.model_dump(mode="json")
