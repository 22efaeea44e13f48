from collections.abc import Iterable
from typing import get_args
from uuid import UUID

from django.db import models

from ml.analysis.report.types import Episode
from ml.analysis.review import EpisodeReview, Remark, ReviewedEpisode, Verdict, match_reviews
from webapp.accounts.models import TeamOwned, User

COMMENT_LENGTH = 2000
VERDICTS = [(verdict, verdict) for verdict in get_args(Verdict)]
EARLIER_FORMAT = 1  # the report format of release 0.1.0, whose detector missed most real bleeds


class Outcome(models.TextChoices):
    """The result for a whole case, from its analysis and reviews. The API calls it `finding`."""

    BLEEDING = "bleeding", "With bleeding"
    POSSIBLE = "possible", "Possible episodes, or blood in view"
    EARLIER_DETECTOR = "earlier_detector", "Analysed by the earlier detector"
    NONE = "none", "No bleeding found"
    UNMEASURED = "unmeasured", "Not measured"


class Review(TeamOwned):
    """A user's verdict on one episode. It belongs to the case, so a new analysis does not change it."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="reviews")
    verdict = models.CharField(max_length=16, choices=VERDICTS)
    start_s = models.FloatField(null=True)
    end_s = models.FloatField(null=True)
    finding = models.JSONField(null=True)  # an `ml.analysis.review.Finding`
    added_to = models.UUIDField(null=True)
    number = models.PositiveIntegerField(null=True)  # the N of its label AN
    version = models.PositiveIntegerField(default=1)
    reviewer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    reviewed_at = models.DateTimeField(auto_now=True)

    def as_result(self) -> EpisodeReview:
        """Return the review and its comments as the pydantic model that reports and the API use."""
        reviewer = self.reviewer and self.reviewer.username
        related = {"case": self.case_id, "reviewer": reviewer, "comments": [c.as_result() for c in self.comments.all()]}
        return EpisodeReview.model_validate(vars(self) | related)


class Comment(TeamOwned):
    """A comment on an episode or a case. It cannot be edited, so users cannot overwrite each other's text."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="comments")
    review = models.ForeignKey(Review, models.SET_NULL, null=True, related_name="comments")
    time_s = models.FloatField(null=True)
    text = models.TextField()

    class Meta(TeamOwned.Meta):
        ordering = ["created_at"]

    def as_result(self) -> Remark:
        """Return the comment as the pydantic model that reports use."""
        author = self.created_by and self.created_by.username
        return Remark.model_validate(vars(self) | {"case": self.case_id, "review": self.review_id, "author": author})


class Findings(models.Model):
    """A summary of a successful analysis, so that lists and reviews need not open its files."""

    job = models.OneToOneField("jobs.Job", models.CASCADE, primary_key=True)
    episodes = models.JSONField()  # as in report.json
    duration_s = models.FloatField()
    diagonal_px = models.FloatField()
    peak_s = models.FloatField(null=True)  # null if no blood could be measured
    report_format = models.PositiveSmallIntegerField(default=EARLIER_FORMAT)
    identical = models.JSONField(default=list)  # the ids of the case's other analyses with the same episodes
    range_figures = models.JSONField(default=dict)  # a cache: "START-END" of a user's time range -> its descriptors

    # These fields are recomputed when the case's reviews change.
    stale = models.BooleanField(default=False, db_index=True)  # true until they have been recomputed
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.UNMEASURED)
    bleeding_s = models.FloatField(null=True)  # time within episodes that count; null if nothing is known
    possible = models.PositiveIntegerField(default=0)  # unreviewed episodes that do not count
    standing = models.PositiveIntegerField(null=True)  # episodes that count; null if nothing is known
    unreviewed = models.PositiveIntegerField(default=0)
    outline = models.JSONField()  # duration_s, key_s, reason, and the times of episodes, possible, sightings and gaps

    @property
    def by_earlier_detector(self) -> bool:
        return self.report_format == EARLIER_FORMAT

    def match_reviews(self, reviews: Iterable[Review]) -> list[ReviewedEpisode]:
        """Return this analysis's episodes merged with the reviews."""
        episodes = [Episode.model_validate(episode) for episode in self.episodes]
        results = [review.as_result() for review in reviews]
        analyses = {self.job_id, *map(UUID, self.identical)}
        return match_reviews(analyses, episodes, results, self.duration_s, self.diagonal_px)
