"""Saves reviews and comments, and queues clips and plain copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.shortcuts import get_object_or_404

from ml.analysis.report.style import format_time
from ml.analysis.review import Finding, ReviewedEpisode, is_same_bleed
from ml.errors import BadInput
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.cases.services import lock_or_404
from webapp.core.errors import Conflict
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Kind, State
from webapp.reviews import findings
from webapp.reviews.models import Comment, Review

MAX_CLIP_S = 600
MIN_CLIP_S = 0.5


def create_review(user: User, analysis: Job, episode: int | None, allow_overlap: bool, **changes: Any) -> Review:
    """Save a verdict on one of the analysis's episodes or, if `episode` is None, add an episode."""
    with _editing_reviews(analysis):
        if episode is None:
            review = _blank_review(user, analysis, added_to=analysis.pk)
        else:
            review = _review_of(user, analysis, episode)
            if review.verdict != "unreviewed" or review.start_s is not None:
                raise _edit_conflict(review)
        _validate_and_save(review, user, analysis, changes)
        if episode is None and not allow_overlap:
            _refuse_duplicate(review, analysis)
    return Review.objects.get(pk=review.pk)  # reloaded for its label's number


def change_review(user: User, review: Review, analysis: Job, version: int, **changes: Any) -> Review:
    """Update a review, and link it to the matching episode of `analysis`, which the user is viewing."""
    with _editing_reviews(analysis):
        review = _reload_at_version(review, version)
        entry = next((e for e in findings.episodes(analysis) if e.review and e.review.id == review.pk), None)
        if entry and entry.model:
            review.finding = _dump_finding(analysis, entry)
        return _validate_and_save(review, user, analysis, changes)


@transaction.atomic
def delete_review(review: Review, version: int) -> None:
    """Delete a review. Its comments are kept as comments on the case."""
    Case.lock(review.case_id)
    review = _reload_at_version(review, version)
    findings.refresh_findings(review.case_id)  # stores the others' labels first
    review.comments.filter(time_s=None).update(time_s=review.as_result().span.start_s)
    review.delete()
    findings.refresh_findings(review.case_id)


def add_comment(
    user: User, analysis: Job, text: str, review: UUID | None, episode: int | None, time_s: float | None
) -> Comment:
    with _editing_reviews(analysis):
        if time_s is not None and time_s > analysis.findings.duration_s:
            raise _past_end_error(analysis)
        about = get_object_or_404(Review, case=analysis.case_id, pk=review) if review else None
        if episode is not None:
            about = _review_of(user, analysis, episode)
            if about._state.adding:
                about.save()
        case, team = cast(Case, analysis.case), user.team
        return Comment.objects.create(team=team, created_by=user, case=case, review=about, time_s=time_s, text=text)


def request_clip(user: User, analysis: Job, start_s: float, end_s: float, overlay: bool) -> tuple[Job, bool]:
    start_s, end_s = clean_time_range(analysis, start_s, end_s)
    if not MIN_CLIP_S <= end_s - start_s <= MAX_CLIP_S:
        raise BadInput(f"A clip lasts from {MIN_CLIP_S} s to {MAX_CLIP_S // 60} minutes.")
    jobs.require_pictures(analysis)
    if overlay and "overlay.mp4" not in analysis.outputs:
        raise BadInput("A quick look has no overlay. Ask for the clip without it, or analyse the case in full.")
    return _get_or_submit(user, Kind.CLIP, analysis, start_s=start_s, end_s=end_s, overlay=overlay)


def request_plain_copy(user: User, analysis: Job) -> tuple[Job, bool]:
    """Queue a job that writes the video without overlay, or reuse one. Return it and whether it is new."""
    jobs.require_pictures(analysis)
    return _get_or_submit(user, Kind.PLAIN_COPY, analysis)


def find_video_job(analysis: Job, kind: Kind, **params: Any) -> Job | None:
    """Return the job of this kind and parameters that was queued for the analysis, if any."""
    made = Job.objects.filter(case=analysis.case_id, kind=kind)
    return next((job for job in made if job.params == {"analysis": str(analysis.pk), **params}), None)


def clean_time_range(analysis: Job, start_s: float, end_s: float) -> tuple[float, float]:
    """Validate a time range, and return it rounded to milliseconds and clipped to the end of the case."""
    duration_s = analysis.findings.duration_s
    if start_s >= duration_s:
        raise _past_end_error(analysis)
    if (end_s := round(min(end_s, duration_s), 3)) <= (start_s := round(start_s, 3)):
        raise BadInput("The end must come after the start.")
    return start_s, end_s


@transaction.atomic
def _get_or_submit(user: User, kind: Kind, analysis: Job, **params: Any) -> tuple[Job, bool]:
    """Return the job with these parameters and whether it is new. A failed or cancelled job is resumed."""
    lock_or_404(cast(Case, analysis.case))
    if not (job := find_video_job(analysis, kind, **params)):
        return jobs.submit(user, kind, {"analysis": str(analysis.pk), **params}, case=analysis.case), True
    if job.state in (State.FAILED, State.CANCELLED):
        jobs.resume(job)
    return job, False


@contextmanager
def _editing_reviews(analysis: Job) -> Iterator[None]:
    """Lock the case for a change to its reviews, and update its counts afterwards."""
    with transaction.atomic():
        lock_or_404(cast(Case, analysis.case))
        findings.save_labels(analysis)
        yield
        findings.refresh_findings(analysis.case_id)


def _refuse_duplicate(added: Review, analysis: Job) -> None:
    """Raise Conflict if the same bleed is already marked, because the user may not have seen that yet."""
    span = added.as_result().span
    for entry in findings.episodes(analysis):
        is_other = entry.review and entry.review.id != added.pk and entry.origin != "model"
        if entry.review and is_other and entry.counts and is_same_bleed(span, entry.span):
            raise Conflict(
                f"{entry.review.reviewer or 'Someone'} has already marked episode {entry.label} at this time, "
                f"from {format_time(entry.start_s, True)} to {format_time(entry.end_s, True)}."
            )


def _review_of(user: User, analysis: Job, episode: int) -> Review:
    """Return the episode's review, or a new unsaved one."""
    if not (entry := next((e for e in findings.episodes(analysis) if e.episode == episode), None)):
        raise BadInput(f"This analysis has no episode {episode}.")
    review = Review.objects.get(pk=entry.review.id) if entry.review else _blank_review(user, analysis)
    review.finding = _dump_finding(analysis, entry)
    return review


def _blank_review(user: User, analysis: Job, **more: Any) -> Review:
    case = cast(Case, analysis.case)
    return Review(team=user.team, created_by=user, reviewer=user, case=case, verdict="unreviewed", **more)


def _dump_finding(analysis: Job, entry: ReviewedEpisode) -> dict[str, Any]:
    assert entry.model and entry.episode
    return Finding(analysis=analysis.pk, episode=entry.episode, **dict(entry.model)).model_dump(mode="json")


def _validate_and_save(review: Review, user: User, analysis: Job, changes: dict[str, Any]) -> Review:
    for name, value in changes.items():
        setattr(review, name, value)
    if review.start_s is not None and review.end_s is not None:
        review.start_s, review.end_s = clean_time_range(analysis, review.start_s, review.end_s)
    elif review.added_to or (review.start_s, review.end_s) != (None, None):
        raise BadInput("Give both start_s and end_s. Only an episode that the model found may have neither.")
    if review.added_to and review.verdict == "unreviewed":
        raise BadInput("An added episode is confirmed or rejected. To undo it, delete it.")
    review.version += not review._state.adding
    review.reviewer = user
    review.save()
    return review


def _reload_at_version(review: Review, version: int) -> Review:
    """Reload the review under the case's lock. Raises Conflict if it is no longer at `version`."""
    if (latest := get_object_or_404(Review, pk=review.pk)).version != version:
        raise _edit_conflict(latest)
    return latest


def _edit_conflict(review: Review) -> Conflict:
    who = review.reviewer.username if review.reviewer else "Someone"
    return Conflict(f"Not saved: {who} has reviewed this episode meanwhile. Look at it again before you change it.")


def _past_end_error(analysis: Job) -> BadInput:
    return BadInput(f"That is past the end of the case, which lasts {format_time(analysis.findings.duration_s, True)}.")
