"""Made-up episodes and reviews."""

from datetime import UTC, datetime
from uuid import UUID, uuid4

from ml.analysis.report.types import Episode, Point
from ml.analysis.review import EpisodeReview, Finding, Remark, match_reviews

CASE, OLD, NEW = (UUID(int=number) for number in range(3))
WHEN = datetime(2026, 3, 4, 12, tzinfo=UTC)


def episode(start_s, end_s, x=100, score=0.8):
    return Episode(start_s=start_s, end_s=end_s, source=Point(x=x, y=100), score=score)


def remark(text):
    return Remark(id=uuid4(), case=CASE, review=None, author="max", created_at=WHEN, time_s=None, text=text)


def review(verdict, found=None, number=1, span=(None, None), on=OLD, comments=()):
    """Return a review of `found`, episode `number` of the analysis `on`, or else of an added episode."""
    return EpisodeReview(
        id=uuid4(),
        case=CASE,
        version=1,
        verdict=verdict,
        start_s=span[0],
        end_s=span[1],
        added_to=None if found else on,
        finding=found and Finding(analysis=on, episode=number, **dict(found)),
        reviewer="ada",
        reviewed_at=WHEN,
        comments=list(map(remark, comments)),
    )


def laid(episodes, *reviews):
    return match_reviews({NEW}, episodes, reviews, duration_s=600, diagonal_px=1000)
