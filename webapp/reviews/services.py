"""Reviewing, commenting, and asking for clips and plain copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.http import Http404
from django.shortcuts import get_object_or_404

from ml.analysis.report.style import format_time
from ml.analysis.review import Finding, ReviewedEpisode, is_same_bleed
from ml.errors import BadInput
from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.core.errors import Conflict
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Kind, State
from webapp.reviews import findings
from webapp.reviews.models import Comment, Review

LONGEST_CLIP_S = 600
LEAST_CLIP_S = 0.5


def create_review(user: User, analysis: Job, episode: int | None, allow_overlap: bool, **opinion: Any) -> Review:
    """Judges one of the analysis's episodes or, with no `episode`, adds one."""
    with _changing(analysis):
        if episode is None:
            review = _blank_review(user, analysis, added_to=analysis.pk)
        else:
            review = _review_of(user, analysis, episode)
            if review.verdict != "unreviewed" or review.start_s is not None:
                raise _overtaken(review)
        _save(review, user, analysis, opinion)
        if episode is None and not allow_overlap:
            _refuse_duplicate(review, analysis)
    return Review.objects.get(pk=review.pk)  # with the number that it has been given


def change_review(user: User, review: Review, analysis: Job, version: int, **opinion: Any) -> Review:
    """`analysis` is the one that the person is looking at: from now on the review is about its episode."""
    with _changing(analysis):
        review = _as_seen(review, version)
        entry = next((e for e in findings.episodes(analysis) if e.review and e.review.id == review.pk), None)
        if entry and entry.model:
            review.finding = _finding(analysis, entry)
        return _save(review, user, analysis, opinion)


@transaction.atomic
def delete_review(review: Review, version: int) -> None:
    """Its comments stay, as comments on the case."""
    Case.held(review.case_id)
    review = _as_seen(review, version)
    findings.follow_reviews(review.case_id)  # stores the others' labels first
    review.comments.filter(time_s=None).update(time_s=review.as_result().span.start_s)
    review.delete()
    findings.follow_reviews(review.case_id)


def comment(
    user: User, analysis: Job, text: str, review: UUID | None, episode: int | None, time_s: float | None
) -> Comment:
    with _changing(analysis):
        if time_s is not None and time_s > analysis.findings.duration_s:
            raise _past_the_end(analysis)
        about = get_object_or_404(Review, case=analysis.case_id, pk=review) if review else None
        if episode is not None:
            about = _review_of(user, analysis, episode)
            if about._state.adding:
                about.save()
        case = cast(Case, analysis.case)
        return Comment.objects.create(
            team=user.team, created_by=user, case=case, review=about, time_s=time_s, text=text
        )


def clip(user: User, analysis: Job, start_s: float, end_s: float, overlay: bool) -> tuple[Job, bool]:
    start_s, end_s = checked_span(analysis, start_s, end_s)
    if not LEAST_CLIP_S <= end_s - start_s <= LONGEST_CLIP_S:
        raise BadInput(f"A clip lasts from {LEAST_CLIP_S} s to {LONGEST_CLIP_S // 60} minutes.")
    jobs.require_pictures(analysis)
    if overlay and "overlay.mp4" not in analysis.outputs:
        raise BadInput("A quick look has no overlay. Ask for the clip without it, or analyse the case in full.")
    return _once(user, Kind.CLIP, analysis, start_s=start_s, end_s=end_s, overlay=overlay)


def plain_copy(user: User, analysis: Job) -> tuple[Job, bool]:
    jobs.require_pictures(analysis)
    return _once(user, Kind.PLAIN_COPY, analysis)


def made_from(analysis: Job, kind: Kind, **params: Any) -> Job | None:
    made = Job.objects.filter(case=analysis.case_id, kind=kind)
    return next((job for job in made if job.params == {"analysis": str(analysis.pk), **params}), None)


def checked_span(analysis: Job, start_s: float, end_s: float) -> tuple[float, float]:
    """An end past the case's own is taken to mean that."""
    duration_s = analysis.findings.duration_s
    if start_s >= duration_s:
        raise _past_the_end(analysis)
    if (end_s := round(min(end_s, duration_s), 3)) <= (start_s := round(start_s, 3)):
        raise BadInput("The end must come after the start.")
    return start_s, end_s


@transaction.atomic
def _once(user: User, kind: Kind, analysis: Job, **params: Any) -> tuple[Job, bool]:
    """The job, and whether it is new. One that had stopped goes on."""
    if not Case.held(analysis.case_id):
        raise Http404
    if not (job := made_from(analysis, kind, **params)):
        return jobs.submit(user, kind, {"analysis": str(analysis.pk), **params}, case=analysis.case), True
    if job.state in (State.FAILED, State.CANCELLED):
        jobs.resume(job)
    return job, False


@contextmanager
def _changing(analysis: Job) -> Iterator[None]:
    with transaction.atomic():
        if not Case.held(analysis.case_id):
            raise Http404
        findings.keep_labels(analysis)
        yield
        findings.follow_reviews(analysis.case_id)


def _refuse_duplicate(added: Review, analysis: Job) -> None:
    """Raise a conflict if the bleed has been added before. Its author may not have seen the other's yet."""
    span = added.as_result().span
    for entry in findings.episodes(analysis):
        is_other = entry.review and entry.review.id != added.pk and entry.origin != "model"
        if entry.review and is_other and entry.counts and is_same_bleed(span, entry.span):
            raise Conflict(
                f"{entry.review.reviewer or 'Someone'} has already marked episode {entry.label} at this time, "
                f"from {format_time(entry.start_s, True)} to {format_time(entry.end_s, True)}."
            )


def _review_of(user: User, analysis: Job, episode: int) -> Review:
    """The episode's review, or a blank one that is not yet saved."""
    if not (entry := next((e for e in findings.episodes(analysis) if e.episode == episode), None)):
        raise BadInput(f"This analysis has no episode {episode}.")
    review = Review.objects.get(pk=entry.review.id) if entry.review else _blank_review(user, analysis)
    review.finding = _finding(analysis, entry)
    return review


def _blank_review(user: User, analysis: Job, **more: Any) -> Review:
    case = cast(Case, analysis.case)
    return Review(team=user.team, created_by=user, reviewer=user, case=case, verdict="unreviewed", **more)


def _finding(analysis: Job, entry: ReviewedEpisode) -> dict[str, Any]:
    assert entry.model and entry.episode
    return Finding(analysis=analysis.pk, episode=entry.episode, **dict(entry.model)).model_dump(mode="json")


def _save(review: Review, user: User, analysis: Job, opinion: dict[str, Any]) -> Review:
    for name, value in opinion.items():
        setattr(review, name, value)
    if review.start_s is not None and review.end_s is not None:
        review.start_s, review.end_s = checked_span(analysis, review.start_s, review.end_s)
    elif review.added_to or (review.start_s, review.end_s) != (None, None):
        raise BadInput("Give both start_s and end_s. Only an episode that the model found may have neither.")
    if review.added_to and review.verdict == "unreviewed":
        raise BadInput("An added episode is confirmed or rejected. To take it back, delete it.")
    review.version += not review._state.adding
    review.reviewer = user
    review.save()
    return review


def _as_seen(review: Review, version: int) -> Review:
    """Reads it again, now that nobody else can change it."""
    if not (latest := Review.objects.filter(pk=review.pk).first()):
        raise Http404
    if latest.version != version:
        raise _overtaken(latest)
    return latest


def _overtaken(review: Review) -> Conflict:
    who = review.reviewer.username if review.reviewer else "Someone"
    return Conflict(f"Not saved: {who} has reviewed this episode meanwhile. Look at it again before you change it.")


def _past_the_end(analysis: Job) -> BadInput:
    return BadInput(f"That is past the end of the case, which lasts {format_time(analysis.findings.duration_s, True)}.")
