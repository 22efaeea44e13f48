"""API authentication: by token for scripts, and by session cookie for the requests of pages."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.utils import timezone
from drf_spectacular.authentication import SessionScheme
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox import auth
from knox.models import AuthToken
from knox.settings import knox_settings
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request

from webapp.accounts.models import Token

RECORD_USE_INTERVAL = timedelta(hours=1)
INVALID_TOKEN = "This token is unknown, has expired or was revoked. Make a new one under Password and API tokens."


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> tuple[Any, Any]:
        if not token.isalnum():  # knox would crash on invalid UTF-8
            raise AuthenticationFailed(INVALID_TOKEN)
        try:
            return super().authenticate_credentials(token)
        except AuthenticationFailed:
            raise AuthenticationFailed(INVALID_TOKEN) from None

    def renew_token(self, auth_token: AuthToken) -> None:
        now = timezone.now()
        token = Token.objects.filter(hashed=auth_token).exclude(used_at__gt=now - RECORD_USE_INTERVAL).first()
        if token and auth_token.user.is_active:
            with suppress(DatabaseError):  # on a full disk, scripts must still be able to delete cases
                Token.objects.filter(pk=token.pk).update(used_at=now)
                if token.renews:
                    AuthToken.objects.filter(pk=auth_token.pk).update(expiry=now + knox_settings.TOKEN_TTL)


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        """Refuse a page that was rendered for another user. All of a browser's tabs share one session."""
        result = super().authenticate(request)
        page_user = request.headers.get("X-Page-User")
        if result and page_user and page_user != str(result[0].pk):
            raise PermissionDenied(f"This browser is now logged in as {result[0].username}. Reload the page.")
        return result

    def enforce_csrf(self, request: Request) -> None:
        try:
            super().enforce_csrf(request)
        except PermissionDenied as error:
            cause = str(error).removeprefix("CSRF Failed: ")
            raise PermissionDenied(f"This page has expired. Reload it and try again. ({cause})") from None


class CookieScheme(SessionScheme):
    target_class = "webapp.accounts.authentication.SessionAuthentication"


class TokenScheme(KnoxTokenScheme):
    target_class = "webapp.accounts.authentication.TokenAuthentication"
    name = "token"
