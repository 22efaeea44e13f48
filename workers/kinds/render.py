"""Renders instruments, and adds them to the team's datasets."""

from ml.progress import Progress
from webapp.jobs.models import Job
from workers import synthetic


def run(job: Job, progress: Progress) -> synthetic.Publish:
    with synthetic.open_real_frames(job) as sources:
        return synthetic.render(job, sources, job.params["name"], progress)
