"""Making a case, naming it, and having it analysed."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from django.db import transaction
from django.http import Http404

from ml.errors import BadInput
from ml.video import source
from ml.video.probe import probe
from webapp import storage
from webapp.accounts.models import User
from webapp.cases.models import Case, Part, Tag
from webapp.errors import BadField
from webapp.jobs.models import ACTIVE, Job, Kind, State
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.reviews.models import EARLIER_FORMAT
from webapp.tus import services as tus
from webapp.tus.models import Upload

MOST_TAGS = 20


@dataclass(frozen=True)
class Arrived(source.Part):
    """A file on this machine, which a case may take."""

    sha256: str

    @classmethod
    def of(cls, file: source.Part) -> Self:
        with file.path.open("rb") as stream:
            return cls(file.path, file.name, hashlib.file_digest(stream, "sha256").hexdigest())


def create_from_uploads(user: User, uploads: Sequence[Upload], **about: Any) -> Case:
    """If it fails, the uploads stay, so that one bad part does not cost the sending of the others."""
    with ExitStack() as stack:
        files = [Arrived(stack.enter_context(tus.lent(upload)), upload.name, upload.sha256) for upload in uploads]
        return create_case(user, files, **about, as_it_is_saved=partial(tus.use_up, uploads))


def create_case(
    user: User,
    files: Sequence[Arrived],
    name: str,
    tags: Sequence[str],
    as_it_is_saved: Callable[[], None] = lambda: None,
    **analysis: Any,
) -> Case:
    """Moves the files into a new case and queues its analysis. If one is not a playable video, nothing is kept."""
    case = Case(team=user.team, created_by=user, title=name)
    parts = [_part(case, position, file) for position, file in enumerate(files)]
    with storage.keep_with_row(case.folder):
        for part, file in zip(parts, files, strict=True):
            storage.keep(file.path, part.path)
        with transaction.atomic():
            as_it_is_saved()
            case.save()
            Part.objects.bulk_create(parts)
            change(case, add=tags)
            analyse(user, case, **analysis)
    return case


@transaction.atomic
def change(
    case: Case,
    name: str | None = None,
    tags: Iterable[str] | None = None,
    add: Iterable[str] = (),
    remove: Iterable[str] = (),
) -> None:
    """Renames it, and sets, adds or removes tags."""
    stored_title = _hold(case).title
    own = Tag.objects.filter(case=case)
    wanted = {*(own.values_list("name", flat=True) if tags is None else tags), *add} - {*remove}
    if len(wanted) > MOST_TAGS:
        raise BadInput(f"A case may have at most {MOST_TAGS} tags.")
    own.exclude(name__in=wanted).delete()
    Tag.objects.bulk_create([Tag(case=case, name=tag) for tag in wanted], ignore_conflicts=True)
    case.title = stored_title if name is None else name
    case.index_words([part.name for part in case.parts.all()], sorted(wanted))
    case.save(update_fields=["title", "words"])


@transaction.atomic
def analyse(
    user: User, case: Case, *, model: Sequence[ModelVersion], bench: bool, quick: bool, force: bool = False
) -> tuple[Job, bool]:
    """The case's analysis with these models and options, and whether it is new: one that it has is not run again.

    The models are settled now, so a promotion changes no job that is already waiting.
    """
    params = {"models": [str(one.pk) for one in registry.line_up(user.team, model)], "bench": bench, "quick": quick}
    _hold(case)
    sound = Job.objects.filter(case=case, kind=Kind.ANALYSIS, state__in=[*ACTIVE, State.SUCCEEDED])
    sound = sound.exclude(findings__report_format=EARLIER_FORMAT)
    same = None if force else next((job for job in sound.filter(cancel_requested=False) if job.params == params), None)
    case.job = same or submit(user, Kind.ANALYSIS, params, case=case)
    case.save(update_fields=["job"])
    return case.job, same is None


@transaction.atomic
def delete(cases: Sequence[Case]) -> None:
    """With all that was made from them. Once they are locked, no job or reviewer can add what Django would miss."""
    ids = [case.pk for case in cases]
    list(Job.objects.filter(case__in=ids).select_for_update(no_key=True).values_list("pk"))
    list(Case.objects.filter(pk__in=ids).select_for_update().values_list("pk"))
    Case.objects.filter(pk__in=ids).delete()


def videos_of(cases: Sequence[Case]) -> list[source.Part]:
    """Their parts, brought to this machine."""
    return [source.Part(storage.fetch(part.path), part.name) for case in cases for part in case.parts.all()]


def _part(case: Case, position: int, file: Arrived) -> Part:
    try:
        size, duration_s = file.path.stat().st_size, probe(file).duration_s
    except BadInput as error:  # by position, because parts in different folders may share a name
        raise BadField(str(error), {f"parts.{position}": [str(error)]}) from None
    return Part(case=case, position=position, name=file.name, size=size, duration_s=duration_s, sha256=file.sha256)


def _hold(case: Case) -> Case:
    if not (held := Case.held(case.pk)):
        raise Http404
    return held
