from trocar.client.resource import Ref, Resource, id_of
from trocar.client.types import Comment, Review, Verdict


class Reviews(Resource[Review]):
    endpoint = "reviews"

    def add(
        self,
        analysis: Ref,
        verdict: Verdict = "confirmed",
        *,
        episode: int | None = None,
        start_s: float | None = None,
        end_s: float | None = None,
        allow_overlap: bool = False,
    ) -> Review:
        """Confirm, reject or trim a detected episode. With no `episode`, add one that the model missed.

        Adding is refused if a person has already added an episode at that time, unless `allow_overlap` is set.
        """
        body = {"episode": episode, "verdict": verdict, "start_s": start_s, "end_s": end_s}
        return self._connection.call("POST", "reviews/", analysis=id_of(analysis), allow_overlap=allow_overlap, **body)

    def change(
        self,
        review: Review,
        verdict: Verdict | None = None,
        *,
        start_s: float | None = None,
        end_s: float | None = None,
    ) -> Review:
        """Change a review's verdict or times. Fails if somebody has changed the review since it was read."""
        return self._connection.call(
            "PATCH", self._url(review), version=review["version"], verdict=verdict, start_s=start_s, end_s=end_s
        )

    def delete(self, review: Review) -> None:
        self._connection.call("DELETE", self._url(review), version=review["version"])

    def comment(self, case: Ref, text: str, *, episode: int | None = None, time_s: float | None = None) -> Comment:
        """Add a comment to a case, or to one of its episodes."""
        return self._connection.call("POST", "comments/", case=id_of(case), text=text, episode=episode, time_s=time_s)
