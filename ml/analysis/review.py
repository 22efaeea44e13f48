"""Lays people's reviews over an analysis's episodes, and keeps the two apart.

A review belongs to the case, and outlives the analysis on which it was made. docs/reviewing.md gives the rules by
which it finds its episode in another.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Literal
from uuid import UUID

from pydantic import Field

from ml.analysis.report.types import Descriptors, Episode, Point, Span
from ml.analysis.report.wording import explain_episode
from ml.result import Result

Verdict = Literal["unreviewed", "confirmed", "rejected"]
Origin = Literal["model", "added", "earlier"]

SAME_BLEED = 1 / 2  # of the shorter of two spans
SEEN_ENOUGH = 2 / 3  # of an episode, for a rejection or a person's times to apply: they hide the rest of it
SAME_VIEW_S = 1  # sources are compared only between starts this near, since the camera moves
SAME_PLACE = 1 / 4  # of the picture's diagonal
EDGE_S = 0.05  # about a frame, so that an episode of one frame has a length
CLIP_S, LEAD_IN_S = 30, 5


class Finding(Span):
    """An episode as the model had it when it was reviewed."""

    analysis: UUID = Field(description="The job that found it.")
    episode: int = Field(description="Its number there.")
    source: Point | None = Field(description="Where it began.")


class Remark(Result):
    id: UUID
    case: UUID
    review: UUID | None = Field(description="That of the episode that it is about; null if it is about the case.")
    author: str | None = Field(description="Null if the account has been deleted.")
    created_at: datetime
    time_s: float | None = Field(description="The moment that it is about, if any.")
    text: str


class EpisodeReview(Result):
    """What people made of one episode."""

    id: UUID
    case: UUID
    version: int = Field(description="Rises with each change. A change must name the version that it starts from.")
    verdict: Verdict
    start_s: float | None = Field(description="Null unless a person set the times.")
    end_s: float | None
    added_to: UUID | None = Field(description="The analysis to which a person added it; null if the model found it.")
    number: int | None = Field(default=None, description="The N of its label AN, once it has needed one.")
    finding: Finding | None = Field(description="What was judged; null for an episode that no model had found.")
    reviewer: str | None = Field(description="Who changed it last.")
    reviewed_at: datetime
    comments: list[Remark] = []

    @property
    def span(self) -> Span:
        if self.start_s is not None and self.end_s is not None:
            return Span(start_s=self.start_s, end_s=self.end_s)
        assert self.finding
        return self.finding


class ReviewedEpisode(Result):
    """An episode of the model's, of a person's, or of both."""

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


def lay_over(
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
            carried_over=review is not None and _made_on(review) not in analyses,
            model=model,
            overlaps=[] if model else [n for n, other in enumerate(episodes, 1) if _shared_s(span, other) > EDGE_S],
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
    return _shared_s(one, other) >= SAME_BLEED * min(_length_s(one), _length_s(other))


def covered_s(spans: Iterable[Span]) -> float:
    """Return the time within any of the spans, so that two bleeds at once count once."""
    covered = reached = 0.0
    for span in sorted(spans, key=lambda span: span.start_s):
        covered += max(0, span.end_s - max(span.start_s, reached))
        reached = max(reached, span.end_s)
    return round(covered, 3)


def clip_around(span: Span, duration_s: float) -> Span:
    """A short episode lies in the middle. Of a long one, the onset matters most."""
    before_s = max(LEAD_IN_S, (CLIP_S - (span.end_s - span.start_s)) / 2)
    start_s = max(0, min(span.start_s - before_s, duration_s - CLIP_S))
    return Span(start_s=round(start_s, 3), end_s=round(min(start_s + CLIP_S, duration_s), 3))


def _made_on(review: EpisodeReview) -> UUID | None:
    return review.finding.analysis if review.finding else review.added_to


def _match(
    analyses: Collection[UUID], episodes: Sequence[Episode], reviews: Sequence[EpisodeReview], diagonal_px: float
) -> dict[int, EpisodeReview]:
    """Each episode's review, by number: the one made on it, or else the likest of those made on other analyses."""
    latest_last = sorted(reviews, key=lambda review: review.reviewed_at)
    matches = {r.finding.episode: r for r in latest_last if r.finding and r.finding.analysis in analyses}
    pairs = [
        (likeness, review.reviewed_at, number, review)
        for review in reviews
        if _made_on(review) not in analyses
        for number, likeness in _candidates(review, episodes, diagonal_px)
    ]
    taken: set[UUID] = set()
    for *_, number, review in sorted(pairs, key=lambda pair: pair[:2], reverse=True):
        if number not in matches and review.id not in taken:
            matches[number] = review
            taken.add(review.id)
    return matches


def _candidates(review: EpisodeReview, episodes: Sequence[Episode], diagonal_px: float) -> Iterator[tuple[int, float]]:
    """The episodes that a review may be about, each with its likeness."""
    judged = [review.span, *([review.finding] if review.finding else [])]
    first_s, last_s = min(span.start_s for span in judged) - EDGE_S, max(span.end_s for span in judged) + EDGE_S
    for number, episode in enumerate(episodes, 1):
        if episode.start_s > last_s or episode.end_s < first_s:
            continue
        apart = _distance(review.finding, episode) / diagonal_px
        hides = review.verdict == "rejected" or review.start_s is not None
        overlap = max(_overlap(span, episode, hides) for span in judged)
        if overlap and apart <= SAME_PLACE:
            yield number, overlap - apart


def _overlap(judged: Span, episode: Episode, hides: bool) -> float:
    """Return intersection over union in time, or 0 if they share too little for the review to apply."""
    shared = _shared_s(judged, episode)
    applies = shared >= SEEN_ENOUGH * _length_s(episode) if hides else is_same_bleed(judged, episode)
    return shared / (_length_s(judged) + _length_s(episode) - shared) if applies else 0


def _shared_s(one: Span, other: Span) -> float:
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s) + EDGE_S


def _length_s(span: Span) -> float:
    return span.end_s - span.start_s + EDGE_S


def _distance(finding: Finding | None, episode: Episode) -> float:
    if not (finding and finding.source and episode.source) or abs(finding.start_s - episode.start_s) > SAME_VIEW_S:
        return 0
    return math.dist((finding.source.x, finding.source.y), (episode.source.x, episode.source.y))
