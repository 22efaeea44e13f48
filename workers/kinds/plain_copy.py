"""Makes the video that the page plays with the overlay off."""

from dataclasses import replace

from ml.analysis.plan import make_plan
from ml.analysis.redact import PlainVideo
from ml.errors import BadInput
from ml.progress import Progress
from webapp.jobs.models import Job
from webapp.jobs.services import PICTURES_WITHHELD
from webapp.reviews import stored
from workers.kinds.analysis import load_inputs

FILE = "plain.mp4"


def run(job: Job, progress: Progress) -> None:
    plain_video(analysis_of(job)).write_all(job.out_folder / FILE, job.work_folder, progress)


def analysis_of(job: Job) -> Job:
    """Return the analysis that a clip or plain copy is made from. Refuses one that awaits new redactions."""
    if (analysis := Job.objects.get(pk=job.params["analysis"])).pictures_withheld:
        raise BadInput(PICTURES_WITHHELD)
    return analysis


def plain_video(analysis: Job) -> PlainVideo:
    """Read the analysis's recording, and return a writer of its redacted video with no overlay."""
    parts, options = load_inputs(analysis)
    return PlainVideo(make_plan(parts, replace(options, quick=False)), stored.report(analysis))
