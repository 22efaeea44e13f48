"""Says what a dataset holds, or why it cannot be trained on."""

from typing import Any

from ml.datasets.check import check_dataset
from ml.progress import Progress
from webapp.jobs.models import Job
from workers import inputs


def run(job: Job, progress: Progress) -> dict[str, Any]:
    with inputs.datasets(job) as [samples]:
        return check_dataset(samples, progress).model_dump(mode="json")
