"""Lets a view say what its request is about. The `audit` app writes that to the audit log."""

from dataclasses import dataclass, field
from typing import Any, Self

from django.db import models
from django.http import HttpRequest

TOKEN_PREFIX_LENGTH = 8  # how many of a token's 64 characters the pages and the log show


class Action(models.TextChoices):
    VIEWED = "viewed"
    DOWNLOADED = "downloaded"
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"
    USED = "used"  # by another team, with which it is shared
    LOGGED_IN = "logged_in", "Logged in"
    LOGGED_OUT = "logged_out", "Logged out"
    LOGIN_FAILED = "login_failed", "Failed to log in"


@dataclass(frozen=True)
class Subject:
    """The fields of a row that the log stores. They are copied early, because a deleted row loses its id."""

    kind: str = ""
    id: str = ""
    case: Any = None
    team: int | None = None

    @classmethod
    def of(cls, row: models.Model) -> Self:
        """Describe a row. The log identifies it by its `audit_id` if it has one, and otherwise by its primary key."""
        kind = str(row._meta.verbose_name)
        case = row.pk if kind == "case" else getattr(row, "case_id", None)
        return cls(kind, getattr(row, "audit_id", str(row.pk)), case, getattr(row, "team_id", None))


@dataclass
class AuditContext:
    subjects: list[Subject] = field(default_factory=list)
    used: list[Subject] = field(default_factory=list)
    action: Action | None = None
    detail: str = ""
    skipped: bool = False


def get_audit_context(request: HttpRequest) -> AuditContext:
    return request.META.setdefault("trocar.audit", AuditContext())  # Django's request and DRF's share META


def annotate(request: HttpRequest, *rows: models.Model, action: Action | None = None, detail: str = "") -> None:
    """Add rows as subjects of the request, each with its own entry. `detail` must never be text that a user chose."""
    context = get_audit_context(request)
    context.subjects += map(Subject.of, rows)
    context.action = action or context.action
    context.detail = detail or context.detail


def record_shared_use(request: HttpRequest, row: models.Model) -> None:
    """Log, for the team that owns a shared row, that another team used the row in an export or a training."""
    get_audit_context(request).used.append(Subject.of(row))


def set_response_subject(request: HttpRequest, row: models.Model, new: bool) -> None:
    """Make the response's row the subject. A new row replaces its parent; others are used only if no subject is set."""
    context = get_audit_context(request)
    if new or not context.subjects:
        context.subjects = [Subject.of(row)]


def skip(request: HttpRequest) -> None:
    """Leave the request out of the log, such as one chunk of an upload that is logged as a whole."""
    get_audit_context(request).skipped = True
