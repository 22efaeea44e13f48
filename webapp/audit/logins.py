"""Puts logins into the audit log, as Django signals them."""

from typing import Any

from django.http import HttpRequest

from webapp.accounts.models import User
from webapp.audit import trail
from webapp.audit.models import Action


def logged_in(request: HttpRequest, user: User, **signal: Any) -> None:
    trail.record(Action.LOGGED_IN, user, request, user)


def logged_out(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if user:
        trail.record(Action.LOGGED_OUT, user, request, user)


def failed(request: HttpRequest, credentials: dict[str, Any], **signal: Any) -> None:
    """A name that no user has is not kept: it is often a password, typed into the wrong field."""
    if user := User.objects.named(credentials.get("username") or ""):
        trail.record(Action.LOGIN_FAILED, user, request, user)
