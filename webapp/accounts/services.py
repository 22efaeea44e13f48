"""Adding users, and the link that makes the first admin."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.contrib.auth.password_validation import validate_password
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from knox.models import AuthToken

from ml.errors import BadInput
from webapp.accounts.models import DEFAULT_TEAM, Team, User

SETUP_SALT = "first admin"
SETUP_LASTS = timedelta(days=1)


def has_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def setup_key() -> str:
    """Shown only on the server's terminal, so neither a stranger nor a web page can claim a new site."""
    return signing.dumps("", salt=SETUP_SALT)


def opens_setup(key: str) -> bool:
    try:
        signing.loads(key, salt=SETUP_SALT, max_age=SETUP_LASTS)
    except signing.BadSignature:
        return False
    return not has_admin()


def only_team() -> str:
    """The team that is meant when none is named."""
    names = list(Team.objects.order_by("name").values_list("name", flat=True)) or [DEFAULT_TEAM]
    if len(names) > 1:
        raise BadInput(f"name a team with --team: this site has {', '.join(names)}")
    return names[0]


@transaction.atomic
def add_user(name: str, team_name: str, *, admin: bool = False, password: str | None = None) -> User:
    """Makes the team if it is new. The first admin of any team is also the site's. With no password, no login."""
    with _explained("team"):
        team, _ = Team.objects.get_or_create(name__iexact=team_name.strip(), defaults={"name": team_name.strip()})
        team.full_clean()
    role = User.Role.ADMIN if admin else User.Role.MEMBER
    user = User(username=name, team=team, role=role, is_superuser=admin and not has_admin())
    set_password(user, password)
    return user


def set_password(user: User, password: str | None) -> None:
    with _explained(user.username):
        if password is not None:
            validate_password(password, user)
        user.set_password(password)
        user.full_clean()
    user.save()


def new_token(user: User, replace: bool = False) -> str:
    """Only its hash is stored, so it can be shown this once."""
    if replace:
        AuthToken.objects.filter(user=user).delete()
    return AuthToken.objects.create(user)[1]


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise BadInput(f"{subject}: {' '.join(error.messages)}") from None
