"""Hides and restores areas of a case.

A change withholds the pictures of every analysis at once, and queues a job for each that draws them again from the
recording. Figures, episodes and reviews stay as they are.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from django.db import transaction
from django.http import Http404
from django.utils import timezone

from ml.analysis.report.types import Redaction
from ml.errors import BadInput
from ml.redaction.edits import check_redaction
from webapp.accounts.models import User
from webapp.cases.models import Case, Thumbnail
from webapp.core import storage
from webapp.core.errors import Conflict
from webapp.datasets.lineage import forget_footage
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Kind, State
from webapp.redactions import frames
from webapp.redactions.models import Edit
from webapp.reviews import findings, stored

MAX_EDITS = 1000  # of one case
DRAWN_FILES = ("overlay.mp4", "report.pdf")  # the key frames lie among the masks, which are needed to draw again
VIDEO_KINDS = (Kind.CLIP, Kind.PLAIN_COPY)


@transaction.atomic
def edit(user: User, analysis: Job, hide: Sequence[Redaction], restore: Sequence[Redaction]) -> list[Job]:
    """Applies a user's changes to the case, and returns the jobs that draw its pictures again.

    `restore` holds entries of the list that `analysis` has now.
    """
    case = _lock(cast(Case, analysis.case))
    report, edits = stored.report(analysis), Edit.objects.filter(case=case)
    for redaction in hide:
        check_redaction(redaction, (report.video.width, report.video.height), report.video.duration_s)
    hidden = edits.apply_to(report.redactions or ())
    if any(redaction not in hidden for redaction in restore):
        raise Conflict("An area to restore is not in the case's redactions. Someone may have changed them: look again.")

    edits.filter(pk__in=[each.pk for each in edits.filter(kind="manual") if each.redaction in restore]).delete()
    known = [each.redaction for each in edits.all()]
    added = [*hide, *(each for each in restore if each.kind != "manual")]
    Edit.objects.bulk_create(Edit.of(case, each) for n, each in enumerate(added) if each not in known + added[:n])
    if edits.count() > MAX_EDITS:
        raise BadInput(f"A case may have at most {MAX_EDITS:,} areas that were hidden or restored by hand.")

    _restart_unfinished(case)
    hide_in_copies(analysis, hide)
    first, *others = findings.analyses(case)
    return [_redraw(user, first, frames.ids_within(case, restore)), *(_redraw(user, other) for other in others)]


@transaction.atomic
def check_text(user: User, case: Case) -> list[Job]:
    """Queues a job for each analysis whose text was never checked, or whose pictures are still withheld."""
    analyses = findings.analyses(_lock(case))
    return [
        job if (job := unfinished_job(analysis)) and job.is_active else _redraw(user, analysis)
        for analysis in analyses
        if analysis.pictures_withheld or is_unchecked(analysis)
    ]


def is_unchecked(analysis: Job) -> bool:
    """Returns whether it is from 0.1.0, and has not been searched for text since."""
    try:
        return stored.report(analysis).redactions is None
    except FileNotFoundError:  # `trocar doctor` reports it
        return False


def unfinished_job(analysis: Job) -> Job | None:
    redrawing = Job.objects.filter(case=analysis.case_id, kind=Kind.REDACTION, params__analysis=str(analysis.pk))
    return redrawing.exclude(state=State.SUCCEEDED).first()


def hide_in_copies(analysis: Job, redactions: Sequence[Redaction]) -> None:
    """Applies new redactions to the case's correction frames, and removes what was made from them or the recording."""
    if redactions:
        frames.hide(case := cast(Case, analysis.case), redactions)
        forget_footage(case)


def publish(job: Job, results: Path, thumbnail: bytes | None) -> None:
    """Moves redrawn files into the analysis, and queues its clips again. For the transaction that ends the job."""
    analysis = Job.objects.select_for_update().get(pk=job.params["analysis"])
    names = [path.relative_to(results).as_posix() for path in results.rglob("*") if path.is_file()]
    for name in sorted(names, key=lambda name: name == "report.json"):  # last, as a retry redraws what differs from it
        storage.keep(results / name, analysis.out_folder / name)
    analysis.outputs, analysis.pictures_withheld = sorted({*analysis.outputs, *names}), False
    analysis.finished_at = timezone.now()  # by which the client knows that its downloads are out of date
    analysis.save(update_fields=["outputs", "pictures_withheld", "finished_at"])
    analysis.add_log_line("Its pictures were drawn again with the case's redactions.")
    if analysis == findings.analysis_of(cast(Case, job.case)):
        Thumbnail.objects.update_or_create(case=job.case, defaults={"jpeg": thumbnail})
    for video in job.params["videos"]:
        jobs.submit_after(job, video["kind"], video["params"])
    storage.remove_old_versions_on_commit(analysis.folder)


def _lock(case: Case) -> Case:
    """Stops the case's jobs from starting or publishing until the commit. Deleting a case locks in the same order."""
    list(case.jobs.select_for_update(no_key=True).values_list("pk"))
    if not (locked := Case.held(case.pk)):
        raise Http404
    return locked


def _restart_unfinished(case: Case) -> None:
    """Restarts the jobs that read the case's redactions before they changed."""
    started = case.jobs.filter(kind__in=[Kind.ANALYSIS, Kind.FRAMES]).exclude(state=State.SUCCEEDED).exclude(attempt=0)
    for job in started:
        job.assistants.all().delete()
        _remove_checkpoints(job)
        if job.state == State.RUNNING and not job.cancel_requested:
            jobs.restart(job)


def _redraw(user: User, analysis: Job, frames_to_retake: Sequence[str] = ()) -> Job:
    """Withholds an analysis's pictures, and returns the job that draws them again."""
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
