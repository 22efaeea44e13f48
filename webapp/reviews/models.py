from collections.abc import Iterable
from typing import get_args

from django.db import models

from ml.analysis.report.types import Episode
from ml.analysis.review import EpisodeReview, Remark, ReviewedEpisode, Verdict, lay_over
from webapp.accounts.models import TeamOwned, User

COMMENT_LENGTH = 2000
VERDICTS = [(verdict, verdict) for verdict in get_args(Verdict)]


class Review(TeamOwned):
    """A person's word on one episode. It belongs to the case, so no new analysis touches it."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="reviews")
    verdict = models.CharField(max_length=16, choices=VERDICTS)
    start_s = models.FloatField(null=True)
    end_s = models.FloatField(null=True)
    finding = models.JSONField(null=True)  # an `ml.analysis.review.Finding`
    added_to = models.UUIDField(null=True)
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
    glimpses = models.JSONField(null=True)  # as in `ml.analysis.plain.Concealed`

    # These follow the case's reviews.
    standing = models.PositiveIntegerField(null=True)  # episodes that count; null if nothing is known
    unreviewed = models.PositiveIntegerField(default=0)
    outline = models.JSONField()  # duration_s, key_s, and the times of episodes, sightings and gaps

    def lay_over(self, reviews: Iterable[Review]) -> list[ReviewedEpisode]:
        episodes = [Episode.model_validate(episode) for episode in self.episodes]
        results = [review.as_result() for review in reviews]
        return lay_over(self.job_id, episodes, results, self.duration_s, self.diagonal_px)
