from collections.abc import Iterable
from typing import get_args
from uuid import UUID

from django.db import models

from ml.analysis.report.types import Episode
from ml.analysis.review import EpisodeReview, Remark, ReviewedEpisode, Verdict, lay_over
from webapp.accounts.models import TeamOwned, User

COMMENT_LENGTH = 2000
VERDICTS = [(verdict, verdict) for verdict in get_args(Verdict)]
EARLIER_FORMAT = 1  # of the reports of release 0.1.0, whose detector missed most real bleeds


class Outcome(models.TextChoices):
    """What an analysis and the review say of a whole case. The API calls it `finding`."""

    BLEEDING = "bleeding", "With bleeding"
    POSSIBLE = "possible", "Possible episodes, or blood in view"
    EARLIER_DETECTOR = "earlier_detector", "Analysed by the earlier detector"
    NONE = "none", "No bleeding found"
    UNMEASURED = "unmeasured", "Not measured"


class Review(TeamOwned):
    """A person's word on one episode. It belongs to the case, so no new analysis touches it."""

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
        return EpisodeReview.model_validate(
            vars(self)
            | {
                "case": self.case_id,
                "reviewer": self.reviewer and self.reviewer.username,
                "comments": [comment.as_result() for comment in self.comments.all()],
            }
        )


class Comment(TeamOwned):
    """On an episode or on the case. It is never edited, so two people cannot overwrite each other's."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="comments")
    review = models.ForeignKey(Review, models.SET_NULL, null=True, related_name="comments")
    time_s = models.FloatField(null=True)
    text = models.TextField()

    class Meta(TeamOwned.Meta):
        ordering = ["created_at"]

    def as_result(self) -> Remark:
        author = self.created_by and self.created_by.username
        return Remark.model_validate(vars(self) | {"case": self.case_id, "review": self.review_id, "author": author})


class Findings(models.Model):
    """What lists and reviews need of an analysis that succeeded, so that they open no file."""

    job = models.OneToOneField("jobs.Job", models.CASCADE, primary_key=True)
    episodes = models.JSONField()  # as in report.json
    duration_s = models.FloatField()
    diagonal_px = models.FloatField()
    peak_s = models.FloatField(null=True)  # null if no blood could be measured
    report_format = models.PositiveSmallIntegerField(default=EARLIER_FORMAT)
    identical = models.JSONField(default=list)  # the ids of the case's other analyses with the same episodes
    range_figures = models.JSONField(default=dict)  # a cache: "START-END" of a person's times -> their descriptors

    # These follow the case's reviews.
    stale = models.BooleanField(default=False, db_index=True)  # whether they have yet to be updated
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.UNMEASURED)
    bleeding_s = models.FloatField(null=True)  # time within episodes that count; null if nothing is known
    possible = models.PositiveIntegerField(default=0)  # unreviewed episodes that do not count
    standing = models.PositiveIntegerField(null=True)  # episodes that count; null if nothing is known
    unreviewed = models.PositiveIntegerField(default=0)
    outline = models.JSONField()  # duration_s, key_s, reason, and the times of episodes, possible, sightings and gaps

    @property
    def by_earlier_detector(self) -> bool:
        return self.report_format == EARLIER_FORMAT

    def lay_over(self, reviews: Iterable[Review]) -> list[ReviewedEpisode]:
        episodes = [Episode.model_validate(episode) for episode in self.episodes]
        results = [review.as_result() for review in reviews]
        analyses = {self.job_id, *map(UUID, self.identical)}
        return lay_over(analyses, episodes, results, self.duration_s, self.diagonal_px)
