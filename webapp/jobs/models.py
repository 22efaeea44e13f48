"""Jobs, their logs, and the workers that run them."""

from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete, pre_delete
from django.utils import timezone

from webapp.accounts.models import TeamOwned
from webapp.core import storage
from webapp.core.signals import find_file_owner


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


QUEUES = (  # a worker runs one job of each at a time, so no queue waits for another
    "analysis",
    "short",  # jobs of seconds that a user waits for
    "copies",  # jobs of minutes that a user waits for
    "datasets",
    "training",
)


class Kind(StrEnum):
    """The kinds of job. Each gives the name of its module in `workers.kinds`, and its queue."""

    ANALYSIS = "analysis", "analysis"
    ASSISTANCE = "assistance", "analysis"
    FRAMES = "frames", "short"
    CLIP = "clip", "short"
    PLAIN_COPY = "plain_copy", "copies"
    REDACTION = "redaction", "copies"
    DATASET_CHECK = "dataset_check", "datasets"
    DATASET_EXPORT = "dataset_export", "datasets"
    TRAINING = "training", "training"
    EVALUATION = "evaluation", "training"
    RENDER = "render", "training"
    CYCLEGAN = "cyclegan", "training"
    TRANSLATION = "translation", "training"
    ADAPTATION = "adaptation", "training"

    queue: str

    def __new__(cls, name: str, queue: str = "") -> Self:
        kind = str.__new__(cls, name)
        kind._value_, kind.queue = name, queue
        return kind

    @classmethod
    def of(cls, queue: str) -> list[Self]:
        """Return the kinds that run in a queue."""
        return [kind for kind in cls if kind.queue == queue]


def kinds() -> list[tuple[str, str]]:
    """Return the choices of `Job.kind`. They come from a function so that a new kind needs no migration."""
    return [(kind.value, kind.replace("_", " ").capitalize()) for kind in Kind]


PREVIEWS: dict[str, tuple[str, ...]] = {  # in the work folder
    Kind.RENDER: ("renders/sheet.jpg",),
    Kind.CYCLEGAN: ("cyclegan/sheet.jpg", "cyclegan/curves.csv", "cyclegan/curves.svg"),
    Kind.TRANSLATION: ("translated/sheet.jpg", "translated/fidelity.csv"),
    Kind.TRAINING: ("curves.csv", "curves.svg", "samples.jpg"),
}
PREVIEWS[Kind.ADAPTATION] = tuple(name for names in PREVIEWS.values() for name in names)


class Job(TeamOwned):
    kind = models.CharField(max_length=32, choices=kinds)
    params = models.JSONField(default=dict)
    case = models.ForeignKey("cases.Case", models.CASCADE, null=True, related_name="jobs")
    dataset = models.ForeignKey("datasets.Dataset", models.CASCADE, null=True, related_name="jobs")
    assists = models.ForeignKey("self", models.CASCADE, null=True, related_name="assistants")

    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0)  # incremented by every claim; only the latest attempt may publish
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
    pictures_withheld = models.BooleanField(default=False)  # true while an analysis awaits new redactions

    class Meta(TeamOwned.Meta):
        indexes = [*TeamOwned.Meta.indexes, models.Index(fields=["state", "kind"])]

    @property
    def queue(self) -> str:
        return Kind(self.kind).queue

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "jobs" / str(self.id)

    @property
    def work_folder(self) -> Path:
        """The folder of the checkpoints, which all attempts share."""
        return self.folder / "work"

    @property
    def out_folder(self) -> Path:
        """The folder of this attempt's results."""
        return self.folder / f"attempt-{self.attempt}"

    @property
    def files(self) -> dict[str, Path]:
        """The result files by name, or the previews if the job has not succeeded."""
        if self.state == State.SUCCEEDED:
            return {name: self.out_folder / name for name in self.outputs}
        return self.previews

    @property
    def downloads(self) -> dict[str, Path]:
        """The files that users may download. Masks await new redactions too, as they hold key frames."""
        withheld = ("masks/",) if self.pictures_withheld else ()
        return {name: path for name, path in self.files.items() if not name.startswith(withheld)}

    @property
    def previews(self) -> dict[str, Path]:
        """The paths, by name, of the sample images and curves that the job has written so far."""
        paths = {name: self.work_folder / name for name in PREVIEWS.get(self.kind, ()) if self.attempt}
        return {name: path for name, path in paths.items() if storage.exists(path)}

    def download_name(self, name: str) -> str:
        """Return the name that a browser saves a file under. A clip's has its case's id, never the case's name."""
        if self.kind != Kind.CLIP:
            return Path(name).name
        times = ("{:.0f}m{:04.1f}s".format(*divmod(round(self.params[key], 1), 60)) for key in ("start_s", "end_s"))
        view = "overlay" if self.params["overlay"] else "plain"
        return f"clip-{str(self.case_id)[:8]}-{'-'.join(times)}-{view}.mp4"

    def add_log_line(self, text: str, worker: str = "", error: str | None = None) -> None:
        """Add a line to the job's log. `text` must name no file."""
        LogLine.objects.create(job_id=self.pk, attempt=self.attempt, worker=worker, text=text, error=error)


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(auto_now_add=True)
    attempt = models.PositiveIntegerField()
    worker = models.CharField(max_length=300, blank=True)
    text = models.TextField()
    error = models.TextField(null=True)  # the job's error, moved here when the job is resumed

    class Meta:
        ordering = ["pk"]


class Worker(models.Model):
    """A worker that is running, or that died in the last day. A worker that is stopped deletes its row."""

    name = models.CharField(max_length=300, unique=True)  # as in `Job.worker`
    queues = models.JSONField(default=list)
    device = models.CharField(max_length=200)
    version = models.CharField(max_length=50)
    started_at = models.DateTimeField()
    last_seen = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.last_seen < settings.SILENCE


def _lock_row(instance: Job, **kwargs: Any) -> None:
    """Lock a job before it is deleted. Otherwise a worker could add a log line, and the deletion would fail."""
    list(Job.objects.filter(pk=instance.pk).select_for_update().values("pk"))


def _is_listed_output(parts: tuple[str, ...], **kwargs: Any) -> bool | None:
    """Return whether a job still lists the output at jobs/ID/attempt-N/NAME, or None for any other path."""
    if parts[0] != "jobs" or len(parts) <= 3:
        return None
    return "/".join(parts[3:]) in (Job.objects.filter(pk=parts[1]).values_list("outputs", flat=True).first() or ())


find_file_owner.connect(_is_listed_output)
pre_delete.connect(_lock_row, Job)
post_delete.connect(storage.remove_with_row, Job)
