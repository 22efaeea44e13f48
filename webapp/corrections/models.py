from base64 import b64decode, b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from ml.classes import ClassName
from ml.correct.masks import decode_labels, encode
from ml.datasets.sample import Labels
from webapp.accounts.models import TeamOwned, User
from webapp.core.storage import remove_with_row
from webapp.datasets.aliases import alias_of


def encode_masks(masks: Mapping[ClassName, np.ndarray]) -> dict[str, str]:
    return {name: b64encode(encode(mask)).decode() for name, mask in masks.items()}


class Masked(models.Model):
    """A model with masks. A mask is a few kilobytes, so it is stored in the row and shares the row's transactions."""

    masks = models.JSONField()  # class name → base64 PNG

    class Meta:
        abstract = True

    def png(self, name: str) -> bytes:
        """Return the mask of the class `name` as a PNG file."""
        return b64decode(self.masks[name])

    def labels(self) -> Labels:
        """Decode the masks into one label array per class."""
        return decode_labels({name: self.png(name) for name in self.masks})


class Frame(TeamOwned, Masked):
    """A frame taken from a case, with the masks that the model predicted."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="frames")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")  # the job that picked it
    number = models.PositiveIntegerField()
    time_s = models.FloatField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    doubt = models.FloatField()
    correction = models.OneToOneField("Correction", models.SET_NULL, null=True, related_name="+")  # the current one
    version = models.PositiveIntegerField(default=0)  # incremented when the correction changes

    class Meta(TeamOwned.Meta):
        ordering = ["-doubt", "id"]
        constraints = [models.UniqueConstraint(fields=["case", "number"], name="one_frame_a_number")]

    @property
    def name(self) -> str:
        """The frame's file name in a dataset."""
        return f"{alias_of(self.case_id)}__{self.number:07}.jpg"

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "frames" / str(self.id)

    @property
    def path(self) -> Path:
        return self.folder / "picture.jpg"


class Correction(Masked):
    """A user's masks for a frame. Only a redaction changes them, so past dataset revisions can still be read."""

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="+")
    dataset = models.ForeignKey("datasets.Dataset", models.CASCADE, related_name="corrections")
    added = models.PositiveIntegerField()  # the first dataset revision that includes it
    ended = models.PositiveIntegerField(null=True)  # the first that no longer does
    pixels = models.JSONField()  # by class
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


post_delete.connect(remove_with_row, Frame)


@receiver(pre_delete, sender="cases.Case")
@receiver(pre_delete, sender=Frame)
def _remove_frames(sender: Any, instance: Any, **kwargs: Any) -> None:
    """Remove a case's frames from their datasets, or a frame's copies, before the case or frame is deleted."""
    from webapp.corrections import services  # its imports would slow the start of every command

    if sender is Frame:
        services.remove_frame_copies(instance)
    else:
        services.remove_frames(instance.frames.all())
