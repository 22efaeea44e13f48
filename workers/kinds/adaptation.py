"""Renders, trains a CycleGAN, translates, and trains a model. A resumed job skips the finished steps."""

from typing import Any

from ml.datasets.reading import open_dataset
from ml.progress import Progress, sub_progress
from webapp.jobs.models import Job
from workers import synthetic
from workers.kinds import training


def run(job: Job, progress: Progress) -> synthetic.Publish:
    name = job.params["name"]
    with synthetic.open_real_frames(job) as sources:
        add_renders = synthetic.render(job, sources, f"{name}: renders", sub_progress(progress, 0, 0.1))
        with open_dataset(job.work_folder / synthetic.RENDERS) as renders:
            generator, add_generator = synthetic.train_cyclegan(job, renders, sources, sub_progress(progress, 0.1, 0.6))
            add_translated = synthetic.translate(
                job, generator, renders, f"{name}: translated", sub_progress(progress, 0.6, 0.7)
            )
    with open_dataset(job.work_folder / synthetic.TRANSLATED) as translated:
        model = training.train_model(job, sub_progress(progress, 0.7, 1), translated)

    def publish() -> dict[str, Any]:
        result = {"renders": add_renders()["dataset"]} | add_generator() | add_translated()
        return result | training.register(job, model, result["dataset"])

    return publish
