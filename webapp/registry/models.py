from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete

from ml.segment.bundle import Bundle
from webapp import storage
from webapp.accounts.models import Shareable, TeamOwned


class Trained(Shareable):
    """Weights. They hold no frame, so they outlive the cases that they learned from, and count those."""

    card = models.JSONField()
    cases = models.ManyToManyField("cases.Case", related_name="+")
    deleted_cases = models.PositiveIntegerField(default=0)

    class Meta(Shareable.Meta):
        abstract = True


class ModelVersion(Trained):
    """Never changed once made: its file is named by its checksum."""

    class Origin(models.TextChoices):
        SHIPPED = "shipped"
        UPLOADED = "uploaded"
        TRAINED = "trained"
        COPIED = "copied"  # from a team that shared it

    version = models.PositiveIntegerField()  # counts from 1 in each team
    name = models.CharField(max_length=200)
    sha256 = models.CharField(max_length=64)
    origin = models.CharField(max_length=16, choices=Origin)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    original = models.ForeignKey("self", models.SET_NULL, null=True, related_name="copies")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    datasets = models.ManyToManyField("datasets.Dataset", related_name="+")

    class Meta:
        ordering = ["-version"]
        constraints = [
            models.UniqueConstraint(fields=["team", "version"], name="one_model_a_version"),
            models.UniqueConstraint(fields=["team", "sha256"], name="one_version_a_model"),
        ]

    def __str__(self) -> str:
        return f"{self.name} (version {self.version})"

    @property
    def path(self) -> Path:
        return settings.FILES_DIR / "models" / str(self.team_id) / f"{self.sha256}.zip"

    @property
    def bundle(self) -> Bundle:
        return Bundle(storage.fetch(self.path), str(self))


class Promotion(TeamOwned):
    """The latest one that stands is the team's model. With none, the shipped one is."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)


post_delete.connect(storage.remove_with_row, ModelVersion)
