"""Puts logins into the audit log, as Django signals them."""

from typing import Any

from django.contrib.auth import get_user_model
from django.http import HttpRequest

from webapp.audit import writer
from webapp.core.teams import User
from webapp.core.trail import Action


def logged_in(request: HttpRequest, user: User, **signal: Any) -> None:
    writer.record(Action.LOGGED_IN, user, request, user)


def logged_out(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if user:
        writer.record(Action.LOGGED_OUT, user, request, user)


def failed(request: HttpRequest, credentials: dict[str, Any], **signal: Any) -> None:
    """A name that no user has is not kept: it is often a password, typed into the wrong field."""
    if user := get_user_model().objects.named(credentials.get("username") or ""):
        writer.record(Action.LOGIN_FAILED, user, request, user)
