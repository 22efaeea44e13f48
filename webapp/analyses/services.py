"""Creates cases and queues their analyses."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from django.db import transaction

from webapp.accounts.models import User
from webapp.cases.models import Case
from webapp.cases.services import ReceivedFile, lock_or_404, store_case
from webapp.jobs.models import ACTIVE, Job, Kind, State
from webapp.jobs.services import submit
from webapp.registry import services as registry
from webapp.registry.models import ModelVersion
from webapp.reviews.models import EARLIER_FORMAT
from webapp.tus import services as tus
from webapp.tus.models import Upload


def create_from_uploads(user: User, uploads: Sequence[Upload], name: str, tags: Sequence[str], **options: Any) -> Case:
    """Create a case and queue its analysis. A failure keeps the uploads, so only a bad part must be sent again."""
    with ExitStack() as stack:
        files = [
            ReceivedFile(stack.enter_context(tus.link_file(upload)), upload.name, upload.sha256) for upload in uploads
        ]
        with store_case(user, files, name, tags) as case:
            tus.consume_uploads(uploads)
            analyse(user, case, **options)
    return case


def create_from_files(
    user: User, files: Sequence[ReceivedFile], name: str, tags: Sequence[str], **options: Any
) -> Case:
    """Create a case from local files, and queue its analysis."""
    with store_case(user, files, name, tags) as case:
        analyse(user, case, **options)
    return case


@transaction.atomic
def analyse(
    user: User, case: Case, *, model: Sequence[ModelVersion], bench: bool, quick: bool, force: bool = False
) -> tuple[Job, bool]:
    """Queue an analysis unless the case has one with the same settings. Return the job and whether it is new.

    The models are chosen now, so that a later promotion does not change a queued job.
    """
    params = {
        "models": [str(one.pk) for one in registry.select_models(user.team, model)],
        "bench": bench,
        "quick": quick,
    }
    lock_or_404(case)
    jobs = Job.objects.filter(case=case, kind=Kind.ANALYSIS, state__in=[*ACTIVE, State.SUCCEEDED])
    jobs = jobs.exclude(findings__report_format=EARLIER_FORMAT)
    same = None if force else next((job for job in jobs.filter(cancel_requested=False) if job.params == params), None)
    case.job = same or submit(user, Kind.ANALYSIS, params, case=case)
    case.save(update_fields=["job"])
    return case.job, same is None
