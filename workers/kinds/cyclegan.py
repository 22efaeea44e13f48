"""Trains a CycleGAN, and adds its generator to the team's."""

from ml.progress import Progress
from webapp.jobs.models import Job
from workers import inputs, synthetic


def run(job: Job, progress: Progress) -> synthetic.Publish:
    with synthetic.open_real_frames(job) as sources, inputs.open_datasets(job, "renders") as [renders]:
        return synthetic.train_cyclegan(job, renders, sources, progress)[1]
