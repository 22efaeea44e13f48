"""Analyses one stretch of a case that another worker has, into that job's work folder."""

from typing import cast

from ml.analysis.checkpoints import PLAN
from ml.analysis.pipeline import analyze_stretch
from ml.progress import Progress
from webapp.jobs.models import Job
from workers.kinds.analysis import inputs


def run(job: Job, progress: Progress) -> None:
    analysis = cast(Job, job.assists)
    analyze_stretch(*inputs(analysis), analysis.work_folder, job.params["stretch"], progress)


def needs(name: str) -> bool:
    """Of the work folder, on S3: none of the other stretches."""
    return name.endswith(PLAN)
