from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from ml.segment.bundle import Bundle
from webapp.accounts.models import Shareable, Team, TeamOwned, User
from webapp.core import storage
from webapp.core.signals import find_file_owner, find_names, team_deleting


class Trained(Shareable):
    """Trained weights. They contain no frames, so they are kept when a training case is deleted."""

    card = models.JSONField()
    cases = models.ManyToManyField("cases.Case", related_name="+")
    deleted_cases = models.PositiveIntegerField(default=0)

    class Meta(Shareable.Meta):
        abstract = True


class ModelVersion(Trained):
    """An immutable segmentation model. Its file is named after its checksum."""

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
        """The model's bundle file, which is first downloaded if storage is remote."""
        return Bundle(storage.fetch(self.path), str(self))


class Promotion(TeamOwned):
    """A choice of model for new analyses. The latest that is not rolled back applies, or else the default model."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)


post_delete.connect(storage.remove_with_row, ModelVersion)


@receiver(pre_delete, sender="cases.Case")
def _count_deleted_case(instance: Any, **kwargs: Any) -> None:
    """Count the case as deleted on every model and generator that was trained on it."""
    for model in apps.get_models():
        if issubclass(model, Trained):
            model._default_manager.filter(cases=instance).update(deleted_cases=models.F("deleted_cases") + 1)


@receiver(find_names)
def _model_names_by_id(user: User, ids: Iterable[str], **kwargs: Any) -> dict[UUID, str]:
    return dict(ModelVersion.objects.usable(user).filter(pk__in=ids).values_list("pk", "name"))


@receiver(find_file_owner)
def _has_model(parts: tuple[str, ...], **kwargs: Any) -> bool | None:
    """Return whether a model row refers to this storage path, or None if the path is not a bundle's."""
    if parts[0] != "models" or not parts[-1].endswith(".zip"):
        return None
    return ModelVersion.objects.filter(team=int(parts[1]), sha256=Path(parts[-1]).stem).exists()


@receiver(team_deleting)
def _delete_given_models(team: Team, **kwargs: Any) -> None:
    """Delete the team's promotions and its default and copied models. Any other model blocks the team's deletion."""
    Promotion.objects.filter(team=team).delete()
    origins = [ModelVersion.Origin.SHIPPED, ModelVersion.Origin.COPIED]
    ModelVersion.objects.filter(team=team, origin__in=origins).delete()
