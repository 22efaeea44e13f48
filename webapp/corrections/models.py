from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete

from ml.classes import ClassName
from ml.correct.masks import decode_labels, encode
from ml.datasets.sample import Labels
from webapp.accounts.models import TeamOwned, User
from webapp.core.storage import remove_with_row
from webapp.datasets.aliases import alias_of


def packed(masks: Mapping[ClassName, np.ndarray]) -> dict[str, str]:
    return {name: b64encode(encode(mask)).decode() for name, mask in masks.items()}


class Masked(models.Model):
    """A mask is a few kilobytes. In its row, it is saved and deleted in one transaction with all that refers to it."""

    masks = models.JSONField()  # as `packed` gives them

    class Meta:
        abstract = True

    def png(self, name: str) -> bytes:
        return b64decode(self.masks[name])

    def labels(self) -> Labels:
        return decode_labels({name: self.png(name) for name in self.masks})


class Frame(TeamOwned, Masked):
    """A picture from a case, with the model's masks."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="frames")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")  # that took it
    number = models.PositiveIntegerField()
    time_s = models.FloatField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    doubt = models.FloatField()
    correction = models.OneToOneField("Correction", models.SET_NULL, null=True, related_name="+")  # the standing one
    version = models.PositiveIntegerField(default=0)  # raised whenever that changes

    class Meta(TeamOwned.Meta):
        ordering = ["-doubt", "id"]
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_frame_a_number")]

    @property
    def name(self) -> str:
        """In a dataset."""
        return f"{alias_of(self.case_id)}__{self.number:07}.jpg"

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "frames" / str(self.id)

    @property
    def path(self) -> Path:
        return self.folder / "picture.jpg"


class Correction(Masked):
    """Only a redaction changes it. It is in its dataset from revision `added` until `ended`, so any can be read."""

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="+")
    dataset = models.ForeignKey("datasets.Dataset", models.CASCADE, related_name="corrections")
    added = models.PositiveIntegerField()
    ended = models.PositiveIntegerField(null=True)
    pixels = models.JSONField()  # by class
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


post_delete.connect(remove_with_row, Frame)
