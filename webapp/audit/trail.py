"""Writes the audit log. Every answered request of a user makes an entry; a view only says what it was about."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db import DatabaseError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from rest_framework.permissions import SAFE_METHODS

from webapp.accounts.models import TOKEN_START, Team, Token, User
from webapp.audit.models import Action, Entry

PERIOD_S = 600  # a reading is not logged again in its own period or the next
UNLOGGED = ("healthz", "schema", "api-docs", "setup", "login", "logout")  # logins are logged by their signals

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """What the log keeps of a row. It is taken early, because a deleted row forgets its id."""

    kind: str = ""
    id: str = ""
    case: Any = None
    team: int | None = None

    @classmethod
    def of(cls, row: Model) -> "Subject":
        kind = str(row._meta.verbose_name)
        if isinstance(row, Team):
            return cls(kind, row.name)
        case = row.pk if kind == "case" else getattr(row, "case_id", None)
        name = row.username if isinstance(row, User) else row.start if isinstance(row, Token) else str(row.pk)
        return cls(kind, name, case, getattr(row, "team_id", None))


@dataclass
class _Notes:
    subjects: list[Subject] = field(default_factory=list)
    used: list[Subject] = field(default_factory=list)
    action: Action | None = None
    detail: str = ""
    skipped: bool = False


def note(request: HttpRequest, *rows: Model, action: Action | None = None, detail: str = "") -> None:
    """Says what the request is about: one entry for each row. `detail` is never text that a user chose."""
    notes = _notes(request)
    notes.subjects += map(Subject.of, rows)
    notes.action = action or notes.action
    notes.detail = detail or notes.detail


def note_use(request: HttpRequest, row: Model) -> None:
    """Tells a shared row's owner that another team exports it or trains on it."""
    _notes(request).used.append(Subject.of(row))


def about(request: HttpRequest, row: Model, new: bool) -> None:
    """The row of the answer. A new one is the subject in place of its parent; another, only if none was noted."""
    notes = _notes(request)
    if new or not notes.subjects:
        notes.subjects = [Subject.of(row)]


def skip(request: HttpRequest) -> None:
    """For a request that is only a piece of one that is logged: a list's thumbnail, an upload's chunk."""
    _notes(request).skipped = True


def record(
    action: Action, row: Model, request: HttpRequest | None = None, user: User | None = None, detail: str = ""
) -> None:
    """Logs at once, for what is no answered request: a login, or a command on the server."""
    _write(action, [Subject.of(row)], request, user, detail)


def keep_trail(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        notes = _notes(request)
        route = request.resolver_match and request.resolver_match.view_name
        answered = response.status_code < 400 and route not in UNLOGGED and not notes.skipped
        if answered and isinstance(request.user, User):
            action = notes.action or _action(request, response)
            _write(action, notes.subjects or [Subject()], request, request.user, notes.detail)
            _write(Action.USED, notes.used, request, request.user)
        return response

    return middleware


def _notes(request: HttpRequest) -> _Notes:
    return request.META.setdefault("trocar.audit", _Notes())  # Django's request and DRF's share META


def _action(request: HttpRequest, response: HttpResponse) -> Action:
    if response.get("Content-Disposition", "").startswith("attachment") and not _is_for_display(request, response):
        return Action.DOWNLOADED
    if request.method in SAFE_METHODS:
        return Action.VIEWED
    if request.method == "DELETE":
        return Action.DELETED
    return Action.CREATED if response.status_code == 201 else Action.CHANGED


def _is_for_display(request: HttpRequest, response: HttpResponse) -> bool:
    """Whether a page's player or image asks for a file, rather than a user or a script saving it."""
    if request.method == "HEAD":
        return True
    if destination := request.headers.get("Sec-Fetch-Dest"):
        return destination in ("video", "image")
    if "Authorization" in request.headers:
        return False
    # Browsers send no Sec-Fetch-Dest over plain HTTP on a network. Their players always ask for a range.
    is_played = "Range" in request.headers and response["Content-Type"].startswith("video/")
    return is_played or request.headers.get("Accept", "").startswith("image/")


def _write(
    action: Action, subjects: list[Subject], request: HttpRequest | None, user: User | None, detail: str = ""
) -> None:
    common: dict[str, Any] = {"action": action, "user": user.username if user else "", "detail": detail[:200]}
    if request:
        common["address"] = request.META.get("REMOTE_ADDR") or None
        common["route"] = request.resolver_match.view_name if request.resolver_match else ""
        common["token"] = getattr(getattr(request, "auth", None), "token_key", "")[:TOKEN_START]
    entries = [
        Entry(team_id=team, kind=subject.kind, object_id=subject.id, case=subject.case, **common)
        for subject in dict.fromkeys(subjects)
        for team in {subject.team, user.team_id if user else None} - {None}  # a shared row's owner is told too
    ]
    is_piece = action == Action.DOWNLOADED and request is not None and "Range" in request.headers
    repeats = action == Action.VIEWED or is_piece  # each whole download gets an entry
    try:
        if repeats:
            entries = _not_repeated(entries)
        Entry.objects.bulk_create(entries, ignore_conflicts=repeats)
    except DatabaseError as error:  # on a full disk, it must still be possible to delete a case
        log.error("The audit log could not be written (%s): %s, %s", error, common["user"], action)


def _not_repeated(entries: list[Entry]) -> list[Entry]:
    """Leaves out a player's further Range requests and a page's polls. The unique key settles a race."""
    period = int(timezone.now().timestamp()) // PERIOD_S

    def key(entry: Entry, period: int) -> str:
        same = (entry.team_id, entry.user, entry.address, entry.token, entry.route, entry.object_id, entry.detail)
        return hashlib.sha256(repr((period, entry.action, same)).encode()).hexdigest()

    keys = [(key(entry, period), key(entry, period - 1)) for entry in entries]
    logged = Entry.objects.only("once").in_bulk([k for pair in keys for k in pair], field_name="once").keys()
    for entry, pair in zip(entries, keys, strict=True):
        entry.once = pair[0]
    return [entry for entry, pair in zip(entries, keys, strict=True) if logged.isdisjoint(pair)]
