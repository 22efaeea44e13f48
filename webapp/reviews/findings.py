"""Reads a case's analyses together with its reviews, and keeps their outlines up to date."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import Case as Switch
from django.db.models import Expression, Field, OuterRef, Prefetch, Q, QuerySet, Subquery, UUIDField, When
from django.shortcuts import get_object_or_404

from ml.analysis.report.types import Gap, Report, Span
from ml.analysis.review import ReviewedEpisode
from webapp.cases.models import Case
from webapp.errors import Conflict
from webapp.jobs.models import Job
from webapp.reviews.models import Comment, Findings, Review

COMMENTS = Comment.objects.select_related("created_by")
REVIEWS = Review.objects.select_related("reviewer").prefetch_related(Prefetch("comments", COMMENTS))


def analyses(case: Case) -> QuerySet[Job]:
    """Those that have results, the case's own choice or else the newest first."""
    jobs = case.jobs.filter(findings__isnull=False).select_related("findings")
    return jobs.alias(is_other=~Q(pk=case.job_id)).order_by("is_other", "-created_at")


def analysis_of(case: Case, pk: UUID | None = None) -> Job:
    """The one that is named, or else the one that the case's page shows."""
    if pk:
        return get_object_or_404(analyses(case), pk=pk)
    if not (analysis := analyses(case).first()):
        raise Conflict("No analysis of this case has succeeded yet. Ask again once one has.")
    return analysis


def shown(field: str, kind: Field | None = None) -> Expression:
    """For a query of cases: a field of the findings of the first of each one's `analyses`."""
    newest = Findings.objects.filter(job__case=OuterRef("pk")).order_by("-job__created_at").values(field)[:1]
    own = When(job__findings__isnull=False, then=f"job__findings__{field}")
    return Switch(own, default=Subquery(newest), output_field=kind)


SHOWN_ANALYSIS = shown("job", UUIDField())


def episodes(analysis: Job) -> list[ReviewedEpisode]:
    return analysis.findings.lay_over(REVIEWS.filter(case=analysis.case_id))


def record(analysis: Job, report: Report, glimpses: Sequence[int] | None) -> None:
    """For the transaction that publishes an analysis."""
    video = report.video
    findings = Findings(
        job=analysis,
        episodes=[episode.model_dump(mode="json") for episode in report.episodes],
        duration_s=video.duration_s,
        diagonal_px=math.hypot(video.width, video.height),
        peak_s=report.summary.peak_s,
        glimpses=None if report.settings.quick_look else glimpses,
        outline={
            "duration_s": video.duration_s,
            "sightings": _times(report.sightings),
            "gaps": _times(report.coverage.gaps),
        },
    )
    _follow(findings, REVIEWS.filter(case=analysis.case_id))
    # Someone may be reviewing just now. To wait for them here could deadlock with the case's deletion.
    transaction.on_commit(partial(follow_reviews, analysis.case_id), robust=True)


@transaction.atomic
def follow_reviews(case: UUID | None) -> None:
    Case.held(case)
    reviews = list(REVIEWS.filter(case=case))
    for findings in Findings.objects.filter(job__case=case):
        _follow(findings, reviews)


def _follow(findings: Findings, reviews: Iterable[Review]) -> None:
    standing = [entry for entry in findings.lay_over(reviews) if entry.stands]
    findings.standing = len(standing) if standing or findings.peak_s is not None else None
    findings.unreviewed = sum(entry.verdict == "unreviewed" for entry in standing)
    largest = max((e.model for e in standing if e.model), key=lambda model: model.max_area_px or 0, default=None)
    findings.outline |= {
        "episodes": [[entry.start_s, entry.end_s, entry.verdict] for entry in standing],
        "key_s": largest.peak_s if largest else findings.peak_s,
    }
    findings.save()


def _times(spans: Iterable[Span | Gap]) -> list[list[float]]:
    return [[span.start_s, span.end_s] for span in spans]
