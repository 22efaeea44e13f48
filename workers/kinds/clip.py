"""Cuts a clip from the overlay video or the plain copy, or from the recording if there is no plain copy yet."""

from ml.progress import Progress
from ml.video.encode import cut_clip
from webapp.core import storage
from webapp.jobs.models import Job, Kind
from webapp.reviews.services import find_video_job
from workers.kinds import plain_copy


def run(job: Job, progress: Progress) -> None:
    analysis, target = plain_copy.analysis_of(job), job.out_folder / "clip.mp4"
    time_range = job.params["start_s"], job.params["end_s"]
    video = None
    if job.params["overlay"]:
        video = analysis.files["overlay.mp4"]
    elif copy := find_video_job(analysis, Kind.PLAIN_COPY):
        video = copy.files.get(plain_copy.FILE)
    if video:
        with storage.open_file(video) as file:
            cut_clip(file, target, *time_range, progress)
    else:
        plain_copy.plain_video(analysis).write_clip(target, *time_range, progress)
