"""API tokens. Knox makes them, and stores only their hashes."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.utils import timezone
from knox import auth
from knox.models import AuthToken
from knox.settings import knox_settings
from rest_framework.exceptions import AuthenticationFailed

from webapp.accounts.models import Token, User

NOTE_USE_EVERY = timedelta(hours=1)
REFUSAL = "This token is unknown, has expired or was revoked. Make a new one under Password and API tokens."


@transaction.atomic
def issue(user: User, name: str, days: int | None = None) -> tuple[Token, str]:
    """Gives its text too, which can be shown this once. With no `days`, each use renews it."""
    hashed, text = AuthToken.objects.create(user, expiry=timedelta(days) if days else knox_settings.TOKEN_TTL)
    return Token.objects.create(hashed=hashed, name=name, renews=not days), text


def revoke_all(user: User) -> None:
    AuthToken.objects.filter(user=user).delete()


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> tuple[Any, Any]:
        if not token.isalnum():  # knox would crash on what is not UTF-8
            raise AuthenticationFailed(REFUSAL)
        try:
            return super().authenticate_credentials(token)
        except AuthenticationFailed:
            raise AuthenticationFailed(REFUSAL) from None

    def renew_token(self, auth_token: AuthToken) -> None:
        now = timezone.now()
        token = Token.objects.filter(hashed=auth_token).exclude(used_at__gt=now - NOTE_USE_EVERY).first()
        if token and auth_token.user.is_active:
            with suppress(DatabaseError):  # a full disk must not shut out the script that would make room
                Token.objects.filter(pk=token.pk).update(used_at=now)
                if token.renews:
                    AuthToken.objects.filter(pk=auth_token.pk).update(expiry=now + knox_settings.TOKEN_TTL)
