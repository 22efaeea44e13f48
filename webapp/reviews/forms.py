"""What the review's endpoints take."""

from typing import Any

from rest_framework import serializers

from ml.video.limits import MAX_SECONDS
from webapp.core.api import Form
from webapp.reviews.models import COMMENT_LENGTH, VERDICTS

LONGEST_MEASURED_S = 600


class Seconds(serializers.FloatField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_SECONDS, **options)

    def to_internal_value(self, data: Any) -> float:
        if (seconds := super().to_internal_value(data)) != seconds:  # "nan" passes both limits
            self.fail("invalid")
        return seconds


class Which(serializers.Serializer):
    analysis = serializers.UUIDField(
        required=False, help_text="The id of an analysis's job. Without it, the case's latest that succeeded."
    )


class EpisodesQuery(Which):
    verdict = serializers.ChoiceField(VERDICTS, required=False)


class MomentQuery(Which):
    time_s = Seconds(required=False, help_text="Without it, the peak of the top-ranked episode, or of all blood.")


class SpanQuery(Which):
    start_s = Seconds()
    end_s = Seconds(help_text=f"At most {LONGEST_MEASURED_S} s after the start.")


class VersionQuery(serializers.Serializer):
    version = serializers.IntegerField(help_text="The one that you saw. If there is a later one, the answer is 409.")


class PlainCopyForm(Form, Which):
    pass


class ClipForm(Form, SpanQuery):
    overlay = serializers.BooleanField(default=True)


class ReviewForm(Form):
    analysis = serializers.UUIDField(help_text="The id of an analysis's job.")
    episode = serializers.IntegerField(default=None, allow_null=True, help_text="Its number. Without it, one is added.")
    verdict = serializers.ChoiceField(VERDICTS, default="confirmed")
    start_s = Seconds(required=False, allow_null=True)
    end_s = Seconds(required=False, allow_null=True)
    allow_overlap = serializers.BooleanField(
        default=False, help_text="Add it even if a person has already added an episode at this time."
    )


class ReviewChangeForm(Form, Which, VersionQuery):
    verdict = serializers.ChoiceField(VERDICTS, required=False)
    start_s = Seconds(required=False, allow_null=True, help_text="Null for both goes back to the model's times.")
    end_s = Seconds(required=False, allow_null=True)


class CommentForm(Form, Which):
    """With neither `episode` nor `review`, it is about the case."""

    case = serializers.UUIDField()
    text = serializers.CharField(max_length=COMMENT_LENGTH)
    episode = serializers.IntegerField(default=None, allow_null=True, help_text="A number in the analysis.")
    review = serializers.UUIDField(default=None, allow_null=True, help_text="For an episode that has no number.")
    time_s = Seconds(default=None, allow_null=True)
