"""Translates renders, and adds those that still match their masks to the team's datasets."""

from ml.errors import BadInput
from ml.progress import Progress
from webapp.jobs.models import Job
from webapp.synthetic.models import Generator
from webapp.synthetic.services import bundle_for
from workers import inputs, synthetic


def run(job: Job, progress: Progress) -> synthetic.Publish:
    if not (generator := Generator.objects.usable_by(job.team_id).filter(pk=job.params["generator"]).first()):
        raise BadInput("The generator of this job has been deleted, or is no longer shared with the team.")
    with inputs.open_datasets(job, "renders") as [renders]:
        return synthetic.translate(job, bundle_for(generator, job.team_id), renders, job.params["name"], progress)
