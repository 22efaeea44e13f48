"""Matches people's reviews to an analysis's episodes, without changing either.

A review belongs to the case, and outlives its analysis. docs/reviewing.md gives the rules for matching it in another.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Literal
from uuid import UUID

from pydantic import Field

from ml.analysis.report.types import Descriptors, Episode, Point, Span
from ml.analysis.report.words import explain_episode
from ml.result import Result

Verdict = Literal["unreviewed", "confirmed", "rejected"]
Origin = Literal["model", "added", "earlier"]

MIN_SAME_BLEED_SHARE = 1 / 2  # of the shorter of two time ranges
MIN_REVIEWED_SHARE = 2 / 3  # of an episode, for a rejection or a person's times to apply, because they hide the rest
MAX_START_GAP_S = 1  # sources are compared only if the starts are this close, since the camera moves
MAX_SOURCE_DISTANCE = 1 / 4  # of the frame's diagonal
PADDING_S = 0.05  # about a frame, so that an episode of one frame has a length
CLIP_S, LEAD_IN_S = 30, 5


class Finding(Span):
    """An episode as the model reported it at the time of the review."""

    analysis: UUID = Field(description="The job that found it.")
    episode: int = Field(description="The episode's number in that analysis.")
    source: Point | None = Field(description="Where the bleed began.")


class Remark(Result):
    id: UUID
    case: UUID
    review: UUID | None = Field(description="The episode's review; null for a comment on the whole case.")
    author: str | None = Field(description="Null if the account has been deleted.")
    created_at: datetime
    time_s: float | None = Field(description="The time that the comment refers to, if any.")
    text: str


class EpisodeReview(Result):
    """People's verdict, times and comments for one episode."""

    id: UUID
    case: UUID
    version: int = Field(description="Increases with each change. A change must give the version that it starts from.")
    verdict: Verdict
    start_s: float | None = Field(description="Null unless a person set the times.")
    end_s: float | None
    added_to: UUID | None = Field(description="The analysis to which a person added it; null if the model found it.")
    number: int | None = Field(default=None, description="The N of its label AN, if it has been given one.")
    finding: Finding | None = Field(
        description="The episode that was reviewed; null for an episode that no model had found."
    )
    reviewer: str | None = Field(description="Who changed it last.")
    reviewed_at: datetime
    comments: list[Remark] = []

    @property
    def span(self) -> Span:
        """The episode's time range: the reviewer's if they set one, or else the model's."""
        if self.start_s is not None and self.end_s is not None:
            return Span(start_s=self.start_s, end_s=self.end_s)
        assert self.finding
        return self.finding


class ReviewedEpisode(Result):
    """An episode that the model found, that a person added, or both."""

    label: str = Field(description='Its name on the page and in the PDF: "3" is the model\'s, "A1" a person\'s.')
    episode: int | None = Field(description="Its number in the analysis; null if this analysis did not find it.")
    origin: Origin = Field(description="`earlier` was reviewed on another analysis, and this one does not find it.")
    verdict: Verdict
    counts: bool = Field(description="Whether it counts as a bleed: it is confirmed, or likely and not yet reviewed.")
    likely: bool | None = Field(description="False for a possible episode; null if this analysis did not find it.")
    reason: str | None = Field(description="Why the model reported it, in plain words.")
    start_s: float = Field(description="The person's if they set one, else the model's.")
    end_s: float
    carried_over: bool = Field(description="Whether the review was made on an analysis that found other episodes.")
    model: Episode | None = Field(description="The model's finding, which no review changes.")
    overlaps: list[int] = Field(description="If `model` is null, the model's episodes that share time with it.")
    figures: Descriptors | None = Field(description="From `start_s` to `end_s`; null if they could not be measured.")
    review: EpisodeReview | None
    clip: Span = Field(description="The 30 s that show it best.")

    @property
    def span(self) -> Span:
        return Span(start_s=self.start_s, end_s=self.end_s)

    @property
    def needs_review(self) -> bool:
        return self.verdict == "unreviewed" and self.model is not None


def match_reviews(
    analyses: Collection[UUID],
    episodes: Sequence[Episode],
    reviews: Sequence[EpisodeReview],
    duration_s: float,
    diagonal_px: float,
) -> list[ReviewedEpisode]:
    """Return every episode and every review once, in order of start.

    `analyses` are all those that found exactly these episodes, so that repeating an analysis changes no review.
    `figures` is left null where the times are not the model's, since measuring them needs the stored masks.
    """

    def entry(label: str, number: int | None, review: EpisodeReview | None) -> ReviewedEpisode:
        model = episodes[number - 1] if number else None
        span = model if model and (review is None or review.start_s is None) else review and review.span
        assert span
        verdict = review.verdict if review else "unreviewed"
        return ReviewedEpisode(
            label=label,
            episode=number,
            origin="added" if review and review.added_to else "model" if model else "earlier",
            verdict=verdict,
            counts=verdict == "confirmed" or (verdict == "unreviewed" and model is not None and model.likely),
            likely=model.likely if model else None,
            reason=explain_episode(model) if model else None,
            start_s=span.start_s,
            end_s=span.end_s,
            carried_over=review is not None and _reviewed_analysis_id(review) not in analyses,
            model=model,
            overlaps=[]
            if model
            else [n for n, other in enumerate(episodes, 1) if _intersection_s(span, other) > PADDING_S],
            figures=Descriptors(**dict(model)) if model and span is model else None,
            review=review,
            clip=clip_around(span, duration_s),
        )

    matches = _match(analyses, episodes, reviews, diagonal_px)
    matched = {review.id for review in matches.values()}
    others = sorted((review for review in reviews if review.id not in matched), key=lambda review: review.span.start_s)
    others = [review for review in others if review.verdict != "unreviewed" or review.comments or review.added_to]
    unused = count(1 + max((review.number or 0 for review in reviews), default=0))
    entries = [entry(str(number), number, matches.get(number)) for number in range(1, len(episodes) + 1)]
    entries += [entry(f"A{review.number or next(unused)}", None, review) for review in others]
    return sorted(entries, key=lambda entry: entry.start_s)


def is_same_bleed(one: Span, other: Span) -> bool:
    return _intersection_s(one, other) >= MIN_SAME_BLEED_SHARE * min(_length_s(one), _length_s(other))


def union_duration_s(spans: Iterable[Span]) -> float:
    """Return the time within any of the spans, so that two bleeds at once count once."""
    covered = reached = 0.0
    for span in sorted(spans, key=lambda span: span.start_s):
        covered += max(0, span.end_s - max(span.start_s, reached))
        reached = max(reached, span.end_s)
    return round(covered, 3)


def clip_around(span: Span, duration_s: float) -> Span:
    """Return the time range of an episode's clip. A short episode is centred; a long one shows its onset."""
    before_s = max(LEAD_IN_S, (CLIP_S - (span.end_s - span.start_s)) / 2)
    start_s = max(0, min(span.start_s - before_s, duration_s - CLIP_S))
    return Span(start_s=round(start_s, 3), end_s=round(min(start_s + CLIP_S, duration_s), 3))


def _reviewed_analysis_id(review: EpisodeReview) -> UUID | None:
    return review.finding.analysis if review.finding else review.added_to


def _match(
    analyses: Collection[UUID], episodes: Sequence[Episode], reviews: Sequence[EpisodeReview], diagonal_px: float
) -> dict[int, EpisodeReview]:
    """Return each episode's review by number: the one made on it, or else the best match from another analysis."""
    latest_last = sorted(reviews, key=lambda review: review.reviewed_at)
    matches = {r.finding.episode: r for r in latest_last if r.finding and r.finding.analysis in analyses}
    pairs = [
        (similarity, review.reviewed_at, number, review)
        for review in reviews
        if _reviewed_analysis_id(review) not in analyses
        for number, similarity in _candidates(review, episodes, diagonal_px)
    ]
    taken: set[UUID] = set()
    for *_, number, review in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if number not in matches and review.id not in taken:
            matches[number] = review
            taken.add(review.id)
    return matches


def _candidates(review: EpisodeReview, episodes: Sequence[Episode], diagonal_px: float) -> Iterator[tuple[int, float]]:
    """Yield the number and similarity of each episode that a review may refer to."""
    reviewed = [review.span, *([review.finding] if review.finding else [])]
    first_s, last_s = (
        min(span.start_s for span in reviewed) - PADDING_S,
        max(span.end_s for span in reviewed) + PADDING_S,
    )
    for number, episode in enumerate(episodes, 1):
        if episode.start_s > last_s or episode.end_s < first_s:
            continue
        distance = _source_distance(review.finding, episode) / diagonal_px
        hides = review.verdict == "rejected" or review.start_s is not None
        overlap = max(_time_iou(span, episode, hides) for span in reviewed)
        if overlap and distance <= MAX_SOURCE_DISTANCE:
            yield number, overlap - distance


def _time_iou(reviewed: Span, episode: Episode, hides: bool) -> float:
    """Return intersection over union in time, or 0 if they share too little for the review to apply."""
    shared = _intersection_s(reviewed, episode)
    applies = shared >= MIN_REVIEWED_SHARE * _length_s(episode) if hides else is_same_bleed(reviewed, episode)
    return shared / (_length_s(reviewed) + _length_s(episode) - shared) if applies else 0


def _intersection_s(one: Span, other: Span) -> float:
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s) + PADDING_S


def _length_s(span: Span) -> float:
    return span.end_s - span.start_s + PADDING_S


def _source_distance(finding: Finding | None, episode: Episode) -> float:
    """Return the distance between two sources in pixels, or 0 if they cannot be compared."""
    if not (finding and finding.source and episode.source) or abs(finding.start_s - episode.start_s) > MAX_START_GAP_S:
        return 0
    return math.dist((finding.source.x, finding.source.y), (episode.source.x, episode.source.y))
