"""Hides and restores areas of a case.

A change withholds the images of every analysis at once, and queues a job for each analysis that redraws them from the
recording. Figures, episodes and reviews do not change.
"""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import cast

import numpy as np
from django.db import transaction
from django.utils import timezone
from PIL import Image

from ml.analysis.report.types import Redaction
from ml.errors import BadInput
from ml.redaction.edits import Timeline, check_redaction
from ml.redaction.hide import FRAME_S, hides_frame, redact_crop
from webapp.accounts.models import User
from webapp.cases.models import Case, Thumbnail
from webapp.cases.services import lock_or_404
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.corrections.models import Frame
from webapp.corrections.services import clear_masks, encode_frame, remove_frame_copies, remove_frames
from webapp.datasets.lineage import remove_recording_copies
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Kind, State
from webapp.redactions.models import Edit
from webapp.registry import services as registry
from webapp.reviews import findings, stored

MAX_EDITS = 1000  # per case
DRAWN_FILES = ("overlay.mp4", "report.pdf")  # key frames are stored with the masks, which redrawing needs
VIDEO_KINDS = (Kind.CLIP, Kind.PLAIN_COPY)


@transaction.atomic
def edit(user: User, analysis: Job, hide: Sequence[Redaction], restore: Sequence[Redaction]) -> list[Job]:
    """Hide and restore areas of the case, and return the jobs that redraw its images.

    Each entry of `restore` must be one of the current redactions of `analysis`.
    """
    case = _lock(cast(Case, analysis.case))
    report, edits = stored.report(analysis), Edit.objects.filter(case=case)
    for redaction in hide:
        check_redaction(redaction, (report.video.width, report.video.height), report.video.duration_s)
    hidden = edits.apply_to(report.redactions or ())
    if any(redaction not in hidden for redaction in restore):
        raise Conflict("An area to restore is not in the case's redactions. Someone may have just changed them.")

    edits.filter(pk__in=[each.pk for each in edits.filter(kind="manual") if each.redaction in restore]).delete()
    known = [each.redaction for each in edits.all()]
    added = [*hide, *(each for each in restore if each.kind != "manual")]
    new = [each for n, each in enumerate(added) if each not in known + added[:n]]
    Edit.objects.bulk_create(Edit(case=case, **each.model_dump()) for each in new)
    if edits.count() > MAX_EDITS:
        raise BadInput(f"A case may have at most {MAX_EDITS:,} areas that were hidden or restored by hand.")

    _restart_unfinished(case)
    hide_in_copies(analysis, hide)
    first, *others = findings.analyses(case)
    return [
        _queue_redraw(user, first, _frame_ids_within(case, restore)),
        *(_queue_redraw(user, other) for other in others),
    ]


@transaction.atomic
def queue_text_redaction(user: User, case: Case) -> list[Job]:
    """Queue a redaction job for each analysis whose text was never checked, or whose images are still withheld."""
    analyses = findings.analyses(_lock(case))
    return [
        job if (job := unfinished_job(analysis)) and job.is_active else _queue_redraw(user, analysis)
        for analysis in analyses
        if analysis.pictures_withheld or is_unchecked(analysis)
    ]


def is_unchecked(analysis: Job) -> bool:
    """Return whether the analysis is from release 0.1.0 and has not been searched for text since."""
    try:
        return stored.report(analysis).redactions is None
    except FileNotFoundError:  # `trocar doctor` reports it
        return False


def unfinished_job(analysis: Job) -> Job | None:
    """Return the analysis's redaction job that has not succeeded yet, if any."""
    redrawing = Job.objects.filter(case=analysis.case_id, kind=Kind.REDACTION, params__analysis=str(analysis.pk))
    return redrawing.exclude(state=State.SUCCEEDED).first()


def hide_in_copies(analysis: Job, redactions: Sequence[Redaction]) -> None:
    """Apply new redactions to the case's correction frames, and remove data derived from them or the recording."""
    if redactions:
        _redact_frames(case := cast(Case, analysis.case), redactions)
        remove_recording_copies(case)


def publish(job: Job, results: Path, thumbnail: bytes | None) -> None:
    """Move redrawn files into the analysis, and queue its videos again. Call it in the job's final transaction."""
    analysis = Job.objects.select_for_update().get(pk=job.params["analysis"])
    names = [path.relative_to(results).as_posix() for path in results.rglob("*") if path.is_file()]
    for name in sorted(names, key=lambda name: name == "report.json"):  # last: a retry compares against it
        storage.move_in(results / name, analysis.out_folder / name)
    analysis.outputs, analysis.pictures_withheld = sorted({*analysis.outputs, *names}), False
    analysis.finished_at = timezone.now()  # tells the client that its downloads are out of date
    analysis.save(update_fields=["outputs", "pictures_withheld", "finished_at"])
    analysis.add_log_line("Its images were redrawn with the case's redactions.")
    if analysis == findings.analysis_of(cast(Case, job.case)):
        Thumbnail.objects.update_or_create(case=job.case, defaults={"jpeg": thumbnail})
    for video in job.params["videos"]:
        jobs.submit_after(job, video["kind"], video["params"])
    storage.remove_old_versions_on_commit(analysis.folder)


def _lock(case: Case) -> Case:
    """Lock the case and its jobs, so that none starts or publishes. Deleting a case locks them in the same order."""
    list(case.jobs.select_for_update(no_key=True).values_list("pk"))
    return lock_or_404(case)


def _restart_unfinished(case: Case) -> None:
    """Discard the progress of jobs that read the old redactions, and restart those that are running."""
    started = case.jobs.filter(kind__in=[Kind.ANALYSIS, Kind.FRAMES]).exclude(state=State.SUCCEEDED).exclude(attempt=0)
    for job in started:
        job.assistants.all().delete()
        _remove_checkpoints(job)
        if job.state == State.RUNNING and not job.cancel_requested:
            jobs.restart(job)


def _queue_redraw(user: User, analysis: Job, frames_to_retake: Sequence[str] = ()) -> Job:
    """Withhold and delete an analysis's images and videos, and return the job that makes them again."""
    analysis.pictures_withheld = True
    analysis.save(update_fields=["pictures_withheld"])
    storage.remove_outputs(analysis, DRAWN_FILES)
    if analysis == findings.analysis_of(cast(Case, analysis.case)):  # `publish` makes the thumbnail only from this one
        Thumbnail.objects.update_or_create(case=analysis.case, defaults={"jpeg": None})

    videos = Job.objects.filter(case=analysis.case_id, kind__in=VIDEO_KINDS, params__analysis=str(analysis.pk))
    wanted = videos.exclude(state__in=[State.FAILED, State.CANCELLED]).order_by("created_at")
    to_remake = list(wanted.values("kind", "params"))
    videos.delete()

    if not (job := unfinished_job(analysis)):
        params = {"analysis": str(analysis.pk), "videos": to_remake, "frames": list(frames_to_retake)}
        return jobs.submit(user, Kind.REDACTION, params | {"unchecked": is_unchecked(analysis)}, case=analysis.case)
    job.params["videos"] += to_remake
    job.params["frames"] = sorted({*job.params["frames"], *frames_to_retake})
    job.save(update_fields=["params"])
    _remove_checkpoints(job)
    jobs.restart(job)
    return job


def _remove_checkpoints(job: Job) -> None:
    for name in {file.path.relative_to(job.work_folder).parts[0] for file in storage.walk(job.work_folder)}:
        storage.remove_on_commit(job.work_folder / name)


def _frame_ids_within(case: Case, redactions: Sequence[Redaction]) -> list[str]:
    timeline = Timeline(redactions)
    times = case.frames.values_list("pk", "time_s")
    return [str(pk) for pk, time_s in times if timeline.during(time_s, time_s + FRAME_S)]


def _redact_frames(case: Case, redactions: Sequence[Redaction]) -> None:
    """Fill the redacted boxes in the case's correction frames and their masks. Delete frames that are fully blurred."""
    registry.lock_team(case.team_id)
    if not (frames := Frame.objects.filter(pk__in=_frame_ids_within(case, redactions))):
        return
    # A frame is cropped to the field of view, which an analysis by another release may have placed differently.
    fields = {stored.open_masks(each, 0, 0).geometry.box for each in findings.analyses(case)}
    timeline = Timeline(redactions)
    blurred = [frame.pk for frame in frames if hides_frame(timeline.during(frame.time_s, frame.time_s + FRAME_S))]
    remove_frames(frames.filter(pk__in=blurred))
    for frame in frames.exclude(pk__in=blurred):
        rgb = np.array(Image.open(BytesIO(storage.read(frame.path))))
        hidden = np.logical_or.reduce([redact_crop(rgb, redactions, frame.time_s, field) for field in fields])
        if hidden.any():
            remove_frame_copies(frame)
            storage.write(frame.path, encode_frame(rgb))
            clear_masks(frame, hidden)
            storage.remove_old_versions_on_commit(frame.folder)
