from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete

from webapp.accounts.models import TeamOwned
from webapp.storage import remove_with_row


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Kind(models.TextChoices):
    """Each names a module of `workers.kinds`."""

    ANALYSIS = "analysis"
    ASSISTANCE = "assistance"
    DATASET_CHECK = "dataset_check"
    DATASET_EXPORT = "dataset_export"
    TRAINING = "training"
    EVALUATION = "evaluation"
    RENDER = "render"
    CYCLEGAN = "cyclegan"
    TRANSLATION = "translation"
    ADAPTATION = "adaptation"


QUEUES = {  # a worker runs one job of each at a time, so no queue waits for another
    "analysis": (Kind.ANALYSIS, Kind.ASSISTANCE),
    "datasets": (Kind.DATASET_CHECK, Kind.DATASET_EXPORT),
    "training": (Kind.TRAINING, Kind.EVALUATION, Kind.RENDER, Kind.CYCLEGAN, Kind.TRANSLATION, Kind.ADAPTATION),
}
PREVIEWS: dict[str, tuple[str, ...]] = {  # in the work folder
    Kind.RENDER: ("renders/sheet.jpg",),
    Kind.CYCLEGAN: ("cyclegan/sheet.jpg", "cyclegan/curves.csv", "cyclegan/curves.svg"),
    Kind.TRANSLATION: ("translated/sheet.jpg", "translated/fidelity.csv"),
    Kind.TRAINING: ("curves.csv", "curves.svg", "samples.jpg"),
}
PREVIEWS[Kind.ADAPTATION] = tuple(name for names in PREVIEWS.values() for name in names)


class Job(TeamOwned):
    kind = models.CharField(max_length=32, choices=Kind)
    params = models.JSONField(default=dict)
    case = models.ForeignKey("cases.Case", models.CASCADE, null=True, related_name="jobs")
    dataset = models.ForeignKey("datasets.Dataset", models.CASCADE, null=True, related_name="jobs")
    assists = models.ForeignKey("self", models.CASCADE, null=True, related_name="assistants")

    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)  # raised by every claim; only the latest may publish
    crashes = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    cancel_requested = models.BooleanField(default=False)
    progress = models.FloatField(default=0)
    seconds_left = models.FloatField(null=True)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    error = models.TextField(null=True)
    result = models.JSONField(null=True)
    outputs = models.JSONField(default=list)  # the names of the published files

    class Meta(TeamOwned.Meta):
        indexes = [*TeamOwned.Meta.indexes, models.Index(fields=["state", "kind"])]

    @property
    def queue(self) -> str:
        return next(queue for queue, kinds in QUEUES.items() if self.kind in kinds)

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "jobs" / str(self.id)

    @property
    def work_folder(self) -> Path:
        """Holds checkpoints, and outlives an attempt."""
        return self.folder / "work"

    @property
    def out_folder(self) -> Path:
        """Holds the results of this attempt alone."""
        return self.folder / f"attempt-{self.attempt}"

    @property
    def files(self) -> dict[str, Path]:
        """All that may be downloaded: the results or, until then, the previews."""
        if self.state == State.SUCCEEDED:
            return {name: self.out_folder / name for name in self.outputs}
        return self.previews

    @property
    def previews(self) -> dict[str, Path]:
        return {name: path for name in PREVIEWS.get(self.kind, ()) if (path := self.work_folder / name).exists()}


post_delete.connect(remove_with_row, Job)
