"""Redraws an analysis's images with the case's redactions. An analysis by 0.1.0 is first searched for text."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from uuid import UUID

from ml.analysis.plan import Plan, make_plan
from ml.analysis.redact import apply_redactions, find_redactions
from ml.analysis.report.types import Redaction
from ml.analysis.store import Store
from ml.correct.suggestions import FrameSuggester
from ml.errors import BadInput
from ml.progress import Progress, sub_progress
from webapp.cases import thumbnails
from webapp.cases.models import Case
from webapp.cases.services import fetch_videos
from webapp.core import storage
from webapp.corrections.models import Frame
from webapp.corrections.services import encode_frame
from webapp.jobs.models import Job
from webapp.redactions import services
from webapp.redactions.models import Edit
from webapp.registry.services import select_models
from webapp.reviews import stored
from workers.kinds.analysis import options_of

SEARCH_SHARE = 0.5  # of the time, if the text was never checked


def run(job: Job, progress: Progress) -> Callable[[], dict[str, Any]]:
    analysis, case = Job.objects.get(pk=job.params["analysis"]), cast(Case, job.case)
    models = tuple(model.bundle for model in select_models(job.team, ()))  # the analysis's own may have been deleted
    plan, results = make_plan(fetch_videos([case]), options_of(analysis, models)), storage.fetch(analysis.out_folder)
    if (found := stored.report(analysis).redactions) is None:
        found = find_redactions(plan, results, sub_progress(progress, 0, SEARCH_SHARE))
        progress = sub_progress(progress, SEARCH_SHARE, 1)
    redactions = Edit.objects.filter(case=case).apply_to(found)
    redrawn = job.work_folder / f".redrawn-{job.attempt}"  # the dot keeps it from being stored as a checkpoint
    report = apply_redactions(plan, results, redrawn, redactions, work=job.work_folder, progress=progress)
    thumbnail = thumbnails.make_jpeg(report, lambda _: Store(redrawn))
    images = _redraw_frames(job.params["frames"], plan, results, redactions)

    def publish() -> dict[str, Any]:
        for frame in case.frames.filter(pk__in=images):
            storage.write(frame.path, images[frame.pk])
        if job.params["unchecked"]:
            services.hide_in_copies(analysis, [each for each in redactions if each.box and each.kind != "manual"])
        services.publish(job, redrawn, thumbnail)
        return {"redactions": len(redactions)}

    return publish


def _redraw_frames(ids: Sequence[str], plan: Plan, results: Path, redactions: Sequence[Redaction]) -> dict[UUID, bytes]:
    """Return new images for the correction frames in which something was restored."""
    images: dict[UUID, bytes] = {}
    if frames := list(Frame.objects.filter(pk__in=ids)):
        picker = FrameSuggester(plan, results / "frames.csv", redactions)
        for frame in frames:
            with suppress(BadInput):  # a frame that can no longer be picked keeps its image
                offer = picker.frame_at(frame.time_s)
                if (offer.number, *offer.rgb.shape[:2]) == (frame.number, frame.height, frame.width):
                    images[frame.pk] = encode_frame(offer.rgb)
    return images
