import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from webapp.accounts.models import Shareable, Team, User
from webapp.core.signals import find_names
from webapp.core.storage import remove_with_row
from webapp.jobs.models import State

NAME_LENGTH = 200


class Dataset(Shareable):
    class Origin(models.TextChoices):
        UPLOADED = "uploaded"
        CORRECTED = "corrected"  # it has no zip: its frames are the rows of `webapp.corrections`
        RENDERED = "rendered"
        TRANSLATED = "translated"

    name = models.CharField(max_length=NAME_LENGTH)
    origin = models.CharField(max_length=16, choices=Origin, default=Origin.UPLOADED)
    file_name = models.CharField(max_length=255)
    options = models.JSONField(default=dict)  # as `ml.datasets.options` defines them
    job = models.OneToOneField("jobs.Job", models.SET_NULL, null=True, related_name="+")  # its latest check
    revision = models.PositiveIntegerField(default=0)  # incremented by new options and by each correction
    cases = models.ManyToManyField("cases.Case", related_name="+")  # for a synthetic set: the cases that it shows
    made_from = models.JSONField(default=list)  # for a synthetic set: the id and revision of each source dataset
    test_cases = models.JSONField(default=list)  # for a corrected set: the ids of the cases kept for testing
    tally = models.JSONField(default=dict)  # for a corrected set: the stats that a check would give

    @property
    def is_corrected(self) -> bool:
        """Whether the dataset consists of frames whose masks users corrected in the editor."""
        return self.origin == self.Origin.CORRECTED

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "datasets" / str(self.id)

    @property
    def archive(self) -> Path:
        return self.folder / "upload.zip"

    @property
    def frames(self) -> Path:
        """The folder that the archive is unpacked into."""
        return self.folder / "frames"

    @property
    def is_ready(self) -> bool:
        if self.is_corrected:
            return bool(self.tally.get("frames"))
        return self.job is not None and self.job.state == State.SUCCEEDED

    @property
    def findings(self) -> dict[str, Any]:
        """The dataset's stats, as `ml.datasets.check` defines them. Empty until the dataset is ready."""
        return self.tally or (self.job and self.job.result) or {}

    def corrections_at(self, revision: int) -> models.QuerySet:
        """Return the corrected frames that the dataset held at a revision."""
        return self.corrections.filter(added__lte=revision).exclude(ended__lte=revision).order_by("frame_id")

    def case_ids(self) -> list[UUID]:
        """Return the ids of the site's cases that the dataset is made from."""
        if self.is_corrected:
            return list(self.corrections_at(self.revision).values_list("frame__case", flat=True))
        return list(self.cases.values_list("pk", flat=True))


class Source(models.Model):
    """Links a job to a case that its files may show, so that the job is deleted with the case."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="sources")
    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="+")


class AliasKey(models.Model):
    """The secret key for a team's case aliases. Without it, another team could test guessed names against them."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    key = models.CharField(max_length=64, default=secrets.token_hex)


post_delete.connect(remove_with_row, Dataset)


@receiver(find_names)
def _dataset_names_by_id(user: User, ids: Iterable[str], **kwargs: Any) -> dict[UUID, str]:
    return dict(Dataset.objects.usable(user).filter(pk__in=ids).values_list("pk", "name"))


@receiver(pre_delete, sender="cases.Case")
@receiver(pre_delete, sender=Dataset)
def _remove_copies(sender: Any, instance: Any, **kwargs: Any) -> None:
    """Remove what was made from a case or dataset that is about to be deleted."""
    from webapp.datasets import lineage  # its imports would slow the start of every command

    if sender is Dataset:
        lineage.remove_dataset_copies(instance)
    else:
        lineage.remove_case_copies(instance)
