from pathlib import Path

from django.conf import settings
from django.db import models

from ml.segment.bundle import Bundle
from webapp.accounts.models import TeamOwned


class ModelVersion(TeamOwned):
    """Never changed once made: its file is named by its checksum."""

    class Origin(models.TextChoices):
        SHIPPED = "shipped"
        UPLOADED = "uploaded"
        TRAINED = "trained"

    version = models.PositiveIntegerField()  # counts from 1 in each team
    name = models.CharField(max_length=200)
    sha256 = models.CharField(max_length=64)
    card = models.JSONField()
    origin = models.CharField(max_length=16, choices=Origin)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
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
        return Bundle(self.path, str(self))


class Promotion(TeamOwned):
    """The latest one that stands is the team's model. With none, the shipped one is."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)
