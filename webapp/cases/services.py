"""Stores, renames, tags and deletes cases."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from django.db import transaction
from django.http import Http404

from ml.errors import BadInput
from ml.video import source
from ml.video.probe import probe
from webapp.accounts.models import User
from webapp.cases.models import Case, Part, Tag
from webapp.core import storage
from webapp.core.errors import BadField
from webapp.jobs.models import Job

MAX_TAGS = 20


@dataclass(frozen=True)
class ReceivedFile(source.Part):
    """A local video file with its checksum, ready to become part of a case."""

    sha256: str

    @classmethod
    def of(cls, file: source.Part) -> Self:
        """Return the file with its SHA-256 computed."""
        with file.path.open("rb") as stream:
            return cls(file.path, file.name, hashlib.file_digest(stream, "sha256").hexdigest())


@contextmanager
def store_case(user: User, files: Sequence[ReceivedFile], name: str, tags: Sequence[str]) -> Iterator[Case]:
    """Move the files into a new case, and yield the case inside the transaction that saves it.

    Nothing is kept if a file is not a playable video, or if the block fails.
    """
    case = Case(team=user.team, created_by=user, title=name)
    parts = [_probe_part(case, position, file) for position, file in enumerate(files)]
    with storage.store_with_row(case.folder):
        for part, file in zip(parts, files, strict=True):
            storage.move_in(file.path, part.path)
        with transaction.atomic():
            case.save()
            Part.objects.bulk_create(parts)
            update(case, add=tags)
            yield case


@transaction.atomic
def update(
    case: Case,
    name: str | None = None,
    tags: Iterable[str] | None = None,
    add: Iterable[str] = (),
    remove: Iterable[str] = (),
) -> None:
    """Rename a case, and set, add or remove its tags."""
    stored_title = lock_or_404(case).title
    current = Tag.objects.filter(case=case)
    wanted = {*(current.values_list("name", flat=True) if tags is None else tags), *add} - {*remove}
    if len(wanted) > MAX_TAGS:
        raise BadInput(f"A case may have at most {MAX_TAGS} tags.")
    current.exclude(name__in=wanted).delete()
    Tag.objects.bulk_create([Tag(case=case, name=tag) for tag in wanted], ignore_conflicts=True)
    case.title = stored_title if name is None else name
    case.index_words([part.name for part in case.parts.all()], sorted(wanted))
    case.save(update_fields=["title", "words"])


@transaction.atomic
def delete(cases: Sequence[Case]) -> None:
    """Delete cases and everything made from them. Locks them first, so that no job or reviewer adds rows meanwhile."""
    ids = [case.pk for case in cases]
    list(Job.objects.filter(case__in=ids).select_for_update(no_key=True).values_list("pk"))
    list(Case.objects.filter(pk__in=ids).select_for_update().values_list("pk"))
    Case.objects.filter(pk__in=ids).delete()


def fetch_videos(cases: Sequence[Case]) -> list[source.Part]:
    """Fetch the cases' video files to this machine, and return them in order."""
    return [source.Part(storage.fetch(part.path), part.name) for case in cases for part in case.parts.all()]


def _probe_part(case: Case, position: int, file: ReceivedFile) -> Part:
    try:
        size, duration_s = file.path.stat().st_size, probe(file).duration_s
    except BadInput as error:  # by position, because parts in different folders may share a name
        raise BadField(str(error), {f"parts.{position}": [str(error)]}) from None
    return Part(case=case, position=position, name=file.name, size=size, duration_s=duration_s, sha256=file.sha256)


def lock_or_404(case: Case) -> Case:
    if not (locked := Case.lock(case.pk)):
        raise Http404
    return locked
