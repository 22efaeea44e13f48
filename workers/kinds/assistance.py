"""Analyses one chunk of another worker's case, and saves it in that analysis's work folder."""

from typing import cast

from ml.analysis.checkpoints import PLAN
from ml.analysis.pipeline import analyze_chunk
from ml.progress import Progress
from webapp.jobs.models import Job
from workers.kinds.analysis import load_inputs


def run(job: Job, progress: Progress) -> None:
    analysis = cast(Job, job.assists)
    analyze_chunk(*load_inputs(analysis), analysis.work_folder, job.params["stretch"], progress)


def needs_file(name: str) -> bool:
    """Return whether a file of the work folder must be downloaded from S3. Only the plan is, not the other chunks."""
    return name.endswith(PLAN)
