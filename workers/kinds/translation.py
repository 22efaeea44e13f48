"""Translates renders, and adds those that keep to their masks to the team's datasets."""

from ml.errors import BadInput
from ml.progress import Progress
from webapp.jobs.models import Job
from webapp.synthetic.models import Generator
from workers import inputs, synthetic


def run(job: Job, progress: Progress) -> synthetic.Publish:
    if not (generator := Generator.objects.filter(team=job.team_id, pk=job.params["generator"]).first()):
        raise BadInput("The generator of this job has been deleted.")
    with inputs.datasets(job, "renders") as [renders]:
        return synthetic.translate(job, generator.bundle, renders, job.params["name"], progress)
