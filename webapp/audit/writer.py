"""Writes the audit log. Every answered request of a user makes an entry; a view only says what it was about."""

import hashlib
import logging
from collections.abc import Callable
from typing import Any

from django.db import DatabaseError
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from rest_framework.permissions import SAFE_METHODS

from webapp.audit.models import Entry
from webapp.core.teams import User
from webapp.core.trail import TOKEN_START, Action, Subject, get_notes

PERIOD_S = 600  # a reading is not logged again in its own period or the next
UNLOGGED = ("healthz", "schema", "api-docs", "setup", "login", "logout")  # logins are logged by their signals

log = logging.getLogger(__name__)


def record(
    action: Action, row: Model, request: HttpRequest | None = None, user: User | None = None, detail: str = ""
) -> None:
    """Logs at once, for what is no answered request: a login, or a command on the server."""
    _write(action, [Subject.of(row)], request, user, detail)


def audit_middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        notes = get_notes(request)
        route = request.resolver_match and request.resolver_match.view_name
        answered = response.status_code < 400 and route not in UNLOGGED and not notes.skipped
        if answered and isinstance(request.user, User):
            action = notes.action or _action(request, response)
            _write(action, notes.subjects or [Subject()], request, request.user, notes.detail)
            _write(Action.USED, notes.used, request, request.user)
        return response

    return middleware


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
