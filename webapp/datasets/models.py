from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete

from webapp.accounts.models import TeamOwned
from webapp.jobs.models import State
from webapp.storage import remove_with_row

NAME_LENGTH = 200


class Dataset(TeamOwned):
    name = models.CharField(max_length=NAME_LENGTH)
    file_name = models.CharField(max_length=255)
    options = models.JSONField(default=dict)  # as `ml.datasets.options` defines them
    job = models.OneToOneField("jobs.Job", models.SET_NULL, null=True, related_name="+")  # its latest check

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "datasets" / str(self.id)

    @property
    def archive(self) -> Path:
        return self.folder / "upload.zip"

    @property
    def frames(self) -> Path:
        """Where its check unpacks it."""
        return self.folder / "frames"

    @property
    def is_ready(self) -> bool:
        return self.job is not None and self.job.state == State.SUCCEEDED

    @property
    def findings(self) -> dict[str, Any]:
        """What its check found, as `ml.datasets.check` defines it. Empty until it is ready."""
        return (self.job and self.job.result) or {}

    @property
    def reference(self) -> dict[str, Any]:
        """What a job keeps of it, so that new options change no job that has begun."""
        return {"id": str(self.id), "options": self.options}


post_delete.connect(remove_with_row, Dataset)
