"""Writes the audit log: one entry for each login, and for each successful request of a user."""

import hashlib
import logging
from typing import Any

from django.contrib.auth import get_user_model, user_logged_in, user_logged_out, user_login_failed
from django.db import DatabaseError
from django.db.models import Model
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from rest_framework.permissions import SAFE_METHODS

from webapp.audit.models import Entry
from webapp.core.auditing import TOKEN_PREFIX_LENGTH, Action, Subject, get_audit_context
from webapp.core.teams import User

DEDUPLICATION_PERIOD_S = 600  # a view is not logged again in the same period or the next
UNLOGGED_ROUTES = ("healthz", "schema", "api-docs", "setup", "login", "logout")  # logins are logged by their signals

log = logging.getLogger(__name__)


def record(
    action: Action, row: Model, request: HttpRequest | None = None, user: User | None = None, detail: str = ""
) -> None:
    """Write an entry for an event that the middleware does not log, such as a login or a command on the server."""
    _write_entries(action, [Subject.of(row)], request, user, detail)


@receiver(user_logged_in)
def _log_login(request: HttpRequest, user: User, **kwargs: Any) -> None:
    record(Action.LOGGED_IN, user, request, user)


@receiver(user_logged_out)
def _log_logout(request: HttpRequest, user: User | None, **kwargs: Any) -> None:
    if user:
        record(Action.LOGGED_OUT, user, request, user)


@receiver(user_login_failed)
def _log_failed_login(request: HttpRequest, credentials: dict[str, Any], **kwargs: Any) -> None:
    """Log a failed login, but only for an existing user: an unknown name is often a password in the wrong field."""
    if user := get_user_model().objects.named(credentials.get("username") or ""):
        record(Action.LOGIN_FAILED, user, request, user)


class AuditMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Write the audit entries for a logged-in user's successful request."""
        context = get_audit_context(request)
        route = request.resolver_match and request.resolver_match.view_name
        is_logged = response.status_code < 400 and route not in UNLOGGED_ROUTES and not context.skipped
        if is_logged and isinstance(request.user, User):
            action = context.action or _infer_action(request, response)
            _write_entries(action, context.subjects or [Subject()], request, request.user, context.detail)
            _write_entries(Action.USED, context.used, request, request.user)
        return response


def _infer_action(request: HttpRequest, response: HttpResponse) -> Action:
    if response.get("Content-Disposition", "").startswith("attachment") and not _is_for_display(request, response):
        return Action.DOWNLOADED
    if request.method in SAFE_METHODS:
        return Action.VIEWED
    if request.method == "DELETE":
        return Action.DELETED
    return Action.CREATED if response.status_code == 201 else Action.CHANGED


def _is_for_display(request: HttpRequest, response: HttpResponse) -> bool:
    """Return whether a page's video player or image requested the file, rather than a user or script saving it."""
    if request.method == "HEAD":
        return True
    if destination := request.headers.get("Sec-Fetch-Dest"):
        return destination in ("video", "image")
    if "Authorization" in request.headers:
        return False
    # Browsers send no Sec-Fetch-Dest over plain HTTP on a network. Their players always ask for a range.
    is_played = "Range" in request.headers and response["Content-Type"].startswith("video/")
    return is_played or request.headers.get("Accept", "").startswith("image/")


def _write_entries(
    action: Action, subjects: list[Subject], request: HttpRequest | None, user: User | None, detail: str = ""
) -> None:
    common: dict[str, Any] = {"action": action, "user": user.username if user else "", "detail": detail[:200]}
    if request:
        common["address"] = request.META.get("REMOTE_ADDR") or None
        common["route"] = request.resolver_match.view_name if request.resolver_match else ""
        common["token"] = getattr(getattr(request, "auth", None), "token_key", "")[:TOKEN_PREFIX_LENGTH]
    entries = [
        Entry(team_id=team, kind=subject.kind, object_id=subject.id, case=subject.case, **common)
        for subject in dict.fromkeys(subjects)
        for team in {subject.team, user.team_id if user else None} - {None}  # also a shared row's owner
    ]
    is_partial = action == Action.DOWNLOADED and request is not None and "Range" in request.headers
    may_repeat = action == Action.VIEWED or is_partial  # each whole download gets an entry
    try:
        if may_repeat:
            entries = _drop_repeats(entries)
        Entry.objects.bulk_create(entries, ignore_conflicts=may_repeat)
    except DatabaseError as error:  # on a full disk, it must still be possible to delete a case
        log.error("The audit log could not be written (%s): %s, %s", error, common["user"], action)


def _drop_repeats(entries: list[Entry]) -> list[Entry]:
    """Drop recently logged entries, such as a player's Range requests or polls. A unique key settles races."""
    period = int(timezone.now().timestamp()) // DEDUPLICATION_PERIOD_S

    def key(entry: Entry, period: int) -> str:
        identity = (entry.team_id, entry.user, entry.address, entry.token, entry.route, entry.object_id, entry.detail)
        return hashlib.sha256(repr((period, entry.action, identity)).encode()).hexdigest()

    keys = [(key(entry, period), key(entry, period - 1)) for entry in entries]
    logged = Entry.objects.only("once").in_bulk([k for pair in keys for k in pair], field_name="once").keys()
    for entry, pair in zip(entries, keys, strict=True):
        entry.once = pair[0]
    return [entry for entry, pair in zip(entries, keys, strict=True) if logged.isdisjoint(pair)]
