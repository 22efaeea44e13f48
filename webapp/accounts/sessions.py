"""Authenticates the API requests that pages make with the login's cookie."""

from typing import Any

from drf_spectacular.authentication import SessionScheme
from rest_framework import authentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        """Refuse a page that was rendered for another user. All of a browser's tabs share one session."""
        found = super().authenticate(request)
        page_user = request.headers.get("X-Page-User")
        if found and page_user and page_user != str(found[0].pk):
            raise PermissionDenied(f"This browser is now logged in as {found[0].username}. Reload the page.")
        return found

    def enforce_csrf(self, request: Request) -> None:
        try:
            super().enforce_csrf(request)
        except PermissionDenied as error:
            cause = str(error).removeprefix("CSRF Failed: ")
            raise PermissionDenied(f"This page has expired. Reload it and try again. ({cause})") from None


class CookieScheme(SessionScheme):
    target_class = "webapp.accounts.sessions.SessionAuthentication"
