"""Creates and revokes API tokens. Knox stores only their hashes."""

from datetime import timedelta

from django.db import transaction
from knox.models import AuthToken
from knox.settings import knox_settings

from webapp.accounts.models import Token, User


@transaction.atomic
def issue(user: User, name: str, days: int | None = None) -> tuple[Token, str]:
    """Create a token, and return it with its secret text, which is not stored. Without `days`, each use renews it."""
    hashed, text = AuthToken.objects.create(user, expiry=timedelta(days) if days else knox_settings.TOKEN_TTL)
    return Token.objects.create(hashed=hashed, name=name, renews=not days), text


def revoke_all(user: User) -> None:
    AuthToken.objects.filter(user=user).delete()
