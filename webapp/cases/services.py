"""Making a case, and having it analysed."""

from collections.abc import Sequence

from django.db import transaction

from ml.video import source
from ml.video.probe import probe
from webapp import storage
from webapp.accounts.models import User
from webapp.cases.models import Case, Part
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion


def create_case(
    user: User, files: Sequence[source.Part], name: str, *, model: Sequence[ModelVersion], bench: bool, quick: bool
) -> Case:
    """Moves the files into a new case and queues its analysis. If one is not a playable video, nothing is kept."""
    case = Case(team=user.team, created_by=user, title=name)
    parts = [
        Part(case=case, position=n, name=file.name, size=file.path.stat().st_size, duration_s=probe(file).duration_s)
        for n, file in enumerate(files)
    ]
    with storage.new_folder(case.folder):
        for part, file in zip(parts, files, strict=True):
            storage.keep(file.path, part.path)
        with transaction.atomic():
            case.save()
            Part.objects.bulk_create(parts)
            analyse(user, case, model=model, bench=bench, quick=quick)
    return case


@transaction.atomic
def analyse(user: User, case: Case, *, model: Sequence[ModelVersion], bench: bool, quick: bool) -> Job:
    """The models are settled now, so a promotion changes no job that is already waiting."""
    models = [str(version.pk) for version in registry.line_up(user.team, model)]
    case.job = submit(user, Kind.ANALYSIS, {"models": models, "bench": bench, "quick": quick}, case=case)
    case.save(update_fields=["job"])
    return case.job
