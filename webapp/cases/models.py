import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver

from webapp.accounts.models import TeamOwned, User
from webapp.core.signals import find_names
from webapp.core.storage import remove_with_row

MAX_NAME_LENGTH = 200
MAX_TAG_LENGTH = 40


def normalize_for_search(text: str) -> str:
    """Return text in lower case and without accents, for searching. SQLite itself folds only ASCII."""
    return "".join(char for char in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(char))


def normalize_tag(text: str) -> str:
    """Return a tag in lower case with single spaces, so that "Chole " and "chole" are one tag."""
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


class Case(TeamOwned):
    """One operation, in one or more consecutive files."""

    title = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)  # typed by the user, and shown in reports
    job = models.OneToOneField("jobs.Job", models.SET_NULL, null=True, related_name="+")  # the latest analysis
    words = models.TextField(default="")  # the search text; it starts with the name, so it also sorts by name

    @property
    def name(self) -> str:
        """The title, or else the first file's name. That may name the patient, so results use only the title."""
        return self.title or PurePath(self.parts.all()[0].name).stem

    @property
    def folder(self) -> Path:
        return settings.FILES_DIR / "cases" / str(self.id)

    @property
    def duration_s(self) -> float | None:
        """The total duration from the files' headers, or None if a header lacks it."""
        stated = [part.duration_s for part in self.parts.all()]
        return None if None in stated else sum(filter(None, stated))

    @classmethod
    def lock(cls, pk: UUID | None) -> "Case | None":
        """Lock the case's row until the commit, and return it, or None if it is deleted. This serializes edits."""
        return cls.objects.select_for_update(no_key=True).filter(models.Q(pk=pk)).first()

    def index_words(self, file_names: Iterable[str], tags: Iterable[str]) -> None:
        """Set the case's search text from its title, file names and tags. Does not save."""
        self.words = normalize_for_search(" ".join([self.title, *file_names, *tags])).strip()


class Part(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="parts")
    position = models.PositiveIntegerField()
    name = models.CharField(max_length=255)  # may name the patient, so never use it in a path or a log
    size = models.PositiveBigIntegerField()
    duration_s = models.FloatField(null=True)
    sha256 = models.CharField(max_length=64, null=True, db_index=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["case", "position"], name="one_part_a_position")]

    @property
    def path(self) -> Path:
        """The storage path of this video file, which is one part of the case's recording."""
        return self.case.folder / f"part-{self.position}"


class Tag(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="tags")
    name = models.CharField(max_length=MAX_TAG_LENGTH, db_index=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["case", "name"], name="one_tag_a_name")]


class Thumbnail(models.Model):
    """A case's thumbnail. It is stored in the database so that the case list opens no file."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True)
    jpeg = models.BinaryField(null=True)  # null if no frame may be shown


post_delete.connect(remove_with_row, Case)


@receiver(find_names)
def _case_names_by_id(user: User, ids: Iterable[str], **kwargs: Any) -> dict[UUID, str]:
    return {case.pk: case.name for case in Case.objects.restrict(user).filter(pk__in=ids).prefetch_related("parts")}
