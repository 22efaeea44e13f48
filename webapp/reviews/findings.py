"""Combines a case's analyses with its reviews, and keeps the counts and outlines in `Findings` up to date."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import DatabaseError, transaction
from django.db.models import Case as Switch
from django.db.models import Expression, Field, OuterRef, Prefetch, Q, QuerySet, Subquery, UUIDField, When
from django.shortcuts import get_object_or_404

from ml.analysis.report.types import Descriptors, Gap, Report, Span
from ml.analysis.report.words import explain_episode
from ml.analysis.review import ReviewedEpisode, union_duration_s
from ml.errors import BadInput
from webapp.cases.models import Case
from webapp.core.errors import Conflict
from webapp.jobs.models import Job
from webapp.reviews import stored
from webapp.reviews.models import Comment, Findings, Outcome, Review

MAX_DESCRIBED_S = 30 * 60  # measuring happens in a request, and this much takes about ten seconds
COMMENTS = Comment.objects.select_related("created_by")
REVIEWS = Review.objects.select_related("reviewer").prefetch_related(Prefetch("comments", COMMENTS))


def analyses(case: Case) -> QuerySet[Job]:
    """Return the case's analyses that have results: the selected one first, then the others from newest to oldest."""
    jobs = case.jobs.filter(findings__isnull=False).select_related("findings")
    return jobs.alias(is_other=~Q(pk=case.job_id)).order_by("is_other", "-created_at")


def analysis_of(case: Case, pk: UUID | None = None) -> Job:
    """Return the case's analysis with this id or, with no id, the analysis that the case's page shows."""
    if pk:
        return get_object_or_404(analyses(case), pk=pk)
    if not (analysis := analyses(case).first()):
        raise Conflict("No analysis of this case has succeeded yet. Ask again once one has.")
    return analysis


def shown_field(field: str, output_field: Field | None = None) -> Expression:
    """Return an expression, for a query of cases, that gives a `Findings` field of each case's shown analysis."""
    newest = Findings.objects.filter(job__case=OuterRef("pk")).order_by("-job__created_at").values(field)[:1]
    own = When(job__findings__isnull=False, then=f"job__findings__{field}")
    return Switch(own, default=Subquery(newest), output_field=output_field)


SHOWN_ANALYSIS = shown_field("job", UUIDField())


def episodes(analysis: Job) -> list[ReviewedEpisode]:
    """Return the analysis's episodes merged with the case's reviews."""
    return analysis.findings.match_reviews(REVIEWS.filter(case=analysis.case_id))


def measured_episodes(analysis: Job) -> list[ReviewedEpisode]:
    return with_figures(analysis, episodes(analysis))


def with_figures(analysis: Job, entries: Sequence[ReviewedEpisode]) -> list[ReviewedEpisode]:
    """Add descriptors to the episodes that a user added or trimmed. Each time range is measured once and cached."""
    findings, figures = analysis.findings, {}
    for entry in (entry for entry in entries if entry.figures is None):
        key = f"{entry.start_s}-{entry.end_s}"
        with suppress(FileNotFoundError, BadInput, Conflict):  # the review must open even if masks are missing
            figures[key] = findings.range_figures.get(key) or _measure_episode(analysis, entry)
            entry.figures = Descriptors.model_validate(figures[key]) if figures[key] else None
    if figures != findings.range_figures:
        with suppress(DatabaseError):  # reading must work on a full disk
            Findings.objects.filter(pk=findings.pk).update(range_figures=figures)
    return list(entries)


def _measure_episode(analysis: Job, entry: ReviewedEpisode) -> dict[str, Any] | None:
    if entry.end_s - entry.start_s > MAX_DESCRIBED_S:
        return None
    figures = stored.measure_range(analysis, entry.start_s, entry.end_s)
    return None if figures.max_occupancy is None else figures.model_dump(mode="json")


def save_labels(analysis: Job) -> None:
    """Store the numbers in the labels A1, A2, ..., so that no later change renumbers them. Needs the case's lock."""
    for entry in episodes(analysis):
        if entry.review and not entry.model and entry.review.number is None:
            Review.objects.filter(pk=entry.review.id).update(number=int(entry.label.removeprefix("A")))


def save_findings(analysis: Job, report: Report) -> None:
    """Save a new analysis's `Findings`. Call it in the transaction that publishes the analysis."""
    video = report.video
    findings = Findings(
        job=analysis,
        episodes=[episode.model_dump(mode="json") for episode in report.episodes],
        duration_s=video.duration_s,
        diagonal_px=math.hypot(video.width, video.height),
        peak_s=report.summary.peak_s,
        report_format=report.format,
        stale=True,
        outline={
            "duration_s": video.duration_s,
            "sightings": _start_end_pairs(report.sightings),
            "gaps": _start_end_pairs(report.coverage.gaps),
        },
    )
    _update_counts(findings, REVIEWS.filter(case=analysis.case_id), Findings.objects.filter(job__case=analysis.case_id))
    # A review may be in progress. Waiting for its lock here could deadlock with the case's deletion.
    transaction.on_commit(lambda: refresh_findings(analysis.case_id), robust=True)  # Django cannot log a partial


@transaction.atomic
def refresh_findings(case_id: UUID | None) -> None:
    """Update the counts and outlines of all the case's analyses from its reviews."""
    if not (case := Case.lock(case_id)):
        return
    reviews, all_findings = list(REVIEWS.filter(case=case)), list(Findings.objects.filter(job__case=case_id))
    for findings in all_findings:
        findings.stale = False
        _update_counts(findings, reviews, all_findings)
    if reviews and (current := analyses(case).first()):
        save_labels(current)


def _update_counts(findings: Findings, reviews: Iterable[Review], others: Iterable[Findings]) -> None:
    """Recompute and save one analysis's counts and outline from the reviews."""
    own = _episode_times(findings)
    findings.identical = [str(other.pk) for other in others if other != findings and _episode_times(other) == own]
    entries = findings.match_reviews(reviews)
    counted = [entry for entry in entries if entry.counts]
    possible = [entry for entry in entries if entry.needs_review and not entry.counts]
    is_known = bool(counted) or findings.peak_s is not None
    findings.standing = len(counted) if is_known else None
    findings.bleeding_s = union_duration_s(entry.span for entry in counted) if is_known else None
    findings.unreviewed = sum(entry.needs_review for entry in entries)
    findings.possible = len(possible)
    findings.outcome = _outcome(findings)
    models = (entry.model for entry in counted or possible if entry.model)
    best = max(models, key=lambda model: (model.score or 0, model.max_area_px or 0), default=None)
    findings.outline |= {
        "episodes": [[entry.start_s, entry.end_s, entry.verdict] for entry in counted],
        "possible": _start_end_pairs(entry.span for entry in possible),
        "key_s": best.peak_s if best else findings.peak_s,
        "reason": explain_episode(best) if best else None,
    }
    findings.save()


def _outcome(findings: Findings) -> Outcome:
    """Classify a case's findings for the case list, such as bleeding, possible or none."""
    if findings.standing is None:
        return Outcome.UNMEASURED
    if findings.standing:
        return Outcome.BLEEDING
    if findings.possible or findings.outline["sightings"]:
        return Outcome.POSSIBLE
    return Outcome.EARLIER_DETECTOR if findings.by_earlier_detector else Outcome.NONE


def _episode_times(findings: Findings) -> list[tuple[float, float]]:
    return [(episode["start_s"], episode["end_s"]) for episode in findings.episodes]


def _start_end_pairs(spans: Iterable[Span | Gap]) -> list[list[float]]:
    return [[span.start_s, span.end_s] for span in spans]
