"""Fills the load benchmark's site directly through its database."""

import time
from copy import copy
from typing import Any, NamedTuple
from uuid import uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model
from django.test import Client
from django.test.utils import CaptureQueriesContext

from webapp.accounts import services
from webapp.accounts.models import User
from webapp.accounts.services import add_user
from webapp.cases.models import Case, Part, Tag, Thumbnail
from webapp.jobs.models import Job
from webapp.reviews.models import Findings

TEAM = "theatre"  # one team owns all the cases, which is the worst case


class Cost(NamedTuple):
    queries: int
    cpu_s: float


def create_admin_token() -> str:
    return services.issue_token(add_user("admin", TEAM, role="admin"), "benchmark")[1]


def log_in(name: str) -> str:
    """Add a team member, and return their session cookie."""
    (browser := Client()).force_login(add_user(name, TEAM), settings.AUTHENTICATION_BACKENDS[-1])
    return browser.cookies[settings.SESSION_COOKIE_NAME].OutputString([])


@transaction.atomic
def add_copies(analysis: str, count: int) -> list[tuple[str, str]]:
    """Add `count` copies of an analysed case, linked to its files, and return their (case id, job id) pairs."""
    job, known = Job.objects.get(pk=analysis), Case.objects.count()
    case = Case.objects.get(jobs=job)
    part, thumbnail = case.parts.get(), Thumbnail.objects.get(case=case)
    cases = [_copy_row(case, id=uuid4(), job_id=uuid4(), title=f"Operation {known + n}") for n in range(count)]
    tags = [Tag(case=each, name=f"study {n % 10}") for n, each in enumerate(cases)]
    for tag in tags:
        tag.case.index_words([part.name], [tag.name])
    Case.objects.bulk_create(cases)
    Tag.objects.bulk_create(tags)
    Part.objects.bulk_create(_copy_row(part, id=None, case_id=each.pk, sha256=uuid4().hex * 2) for each in cases)
    Thumbnail.objects.bulk_create(_copy_row(thumbnail, case_id=each.pk) for each in cases)
    Findings.objects.bulk_create(_copy_row(job.findings, job_id=each.job_id) for each in cases)
    for clone in Job.objects.bulk_create(_copy_row(job, id=each.job_id, case_id=each.pk) for each in cases):
        clone.folder.symlink_to(job.folder)
    return [(str(each.pk), str(each.job_id)) for each in cases]


def measure_visit(paths: list[str]) -> Cost:
    """Return the queries and CPU time of a visit. It runs twice, as the first visit also writes the audit log."""
    browser = Client(HTTP_HOST="127.0.0.1")
    browser.force_login(User.objects.get(username="admin"), settings.AUTHENTICATION_BACKENDS[-1])
    for _ in range(2):
        queries, started = 0, time.process_time()
        for path in paths:
            with CaptureQueriesContext(connection) as captured:
                browser.get(path)
            queries += len(captured)
    return Cost(queries, time.process_time() - started)


def _copy_row(row: Model, **changes: Any) -> Any:
    clone = copy(row)
    for name, value in changes.items():
        setattr(clone, name, value)
    return clone
