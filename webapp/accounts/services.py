"""Manages users, teams and API tokens, and the setup link that creates the first admin."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from axes.models import AccessAttempt
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.password_validation import validate_password
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError
from django.template.defaultfilters import pluralize
from django.utils import timezone
from knox.models import AuthToken
from knox.settings import knox_settings

from ml.errors import BadInput
from webapp.accounts import services
from webapp.accounts.models import DEFAULT_TEAM, Team, Token, User, fold_name
from webapp.core.errors import BadField, Conflict
from webapp.core.signals import collect, find_usernames, team_deleting

SETUP_SALT = "first admin"
SETUP_KEY_MAX_AGE = timedelta(days=1)


@transaction.atomic
def issue_token(user: User, name: str, days: int | None = None) -> tuple[Token, str]:
    """Create a token, and return it with its secret text, which is not stored. Without `days`, each use renews it."""
    hashed, text = AuthToken.objects.create(user, expiry=timedelta(days) if days else knox_settings.TOKEN_TTL)
    return Token.objects.create(hashed=hashed, name=name, renews=not days), text


def revoke_tokens(user: User) -> None:
    AuthToken.objects.filter(user=user).delete()


def has_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def make_setup_key() -> str:
    """Return the key of the setup link. Only the server's terminal shows it, so a stranger cannot claim a new site."""
    return signing.dumps("", salt=SETUP_SALT)


def is_setup_allowed(key: str) -> bool:
    """Return whether the setup key is valid and the site has no admin yet."""
    try:
        signing.loads(key, salt=SETUP_SALT, max_age=SETUP_KEY_MAX_AGE)
    except signing.BadSignature:
        return False
    return not has_admin()


def get_only_team_name() -> str:
    """Return the name of the site's only team, or the default name. Raises BadInput if there are several teams."""
    names = list(Team.objects.order_by("name").values_list("name", flat=True)) or [DEFAULT_TEAM]
    if len(names) > 1:
        raise BadInput(f"name a team with --team: this site has {', '.join(names)}")
    return names[0]


def save_team(team: Team, name: str) -> Team:
    """Validate the name, and save a new or renamed team."""
    team.name = name.strip()
    with _convert_validation_errors("team"):
        if Team.objects.filter(name__iexact=team.name).exclude(pk=team.pk).exists():
            raise ValidationError({"name": "A team with that name already exists."})
        team.full_clean()
    team.save(update_fields=["name"] if team.pk else None)
    return team


@transaction.atomic
def remove_team(team: Team) -> None:
    """Delete a team with its users, uploads and supplied models. Raises Conflict if it owns anything else."""
    if team.users.filter(is_superuser=True).exists():
        raise Conflict("An admin of the site is in this team. Move them to another first.")
    team.users.all().delete()
    try:
        team_deleting.send(Team, team=team)
        team.delete()
    except ProtectedError as error:
        counts = Counter(str(row._meta.verbose_name) for row in error.protected_objects)
        owned = ", ".join(f"{count} {noun}{pluralize(count)}" for noun, count in sorted(counts.items()))
        raise Conflict(f"The team still has {owned}. Its admins can delete them.") from None


@transaction.atomic
def add_user(name: str, team_name: str, *, role: str = User.Role.MEMBER, password: str | None = None) -> User:
    """Create a user, and the team if it is new. The first admin is also the site admin. No password means no login."""
    matching = Team.objects.filter(name=team_name.strip()) or Team.objects.filter(name__iexact=team_name.strip())
    team = matching.first() or save_team(Team(), team_name)
    user = User(username=User.normalize_username(name), team=team, role=role)
    user.is_superuser = user.is_admin and not has_admin()
    with _convert_validation_errors(name):
        if reason := get_username_error(user.username):
            raise ValidationError({"username": reason})
    set_password(user, password)
    return user


def get_username_error(name: str) -> str | None:
    """Return why a user name cannot be used, or None. Names are never reused, as the audit log identifies by name."""
    if fold_name(name) in map(fold_name, User.objects.values_list("username", flat=True)):
        return "A user with that username already exists."
    if fold_name(name) in {fold_name(used) for names in collect(find_usernames) for used in names}:
        return "A removed user had that name, and the audit log still shows it. Choose another."
    return None


@transaction.atomic
def reset_password(user: User, password: str) -> None:
    """Set another user's password, and revoke their tokens, which anyone with the old password could have made."""
    set_password(user, password)
    services.revoke_tokens(user)


def set_password(user: User, password: str | None) -> None:
    """Validate and save a password, which ends the user's logins and lifts a lockout. None disables logging in."""
    with _convert_validation_errors(user.username):
        user.set_unusable_password()
        user.full_clean()
        if password is not None:
            validate_password(password, user)
            user.set_password(password)
    user.save(update_fields=["password"] if user.pk else None)
    AccessAttempt.objects.filter(username=user.username).delete()


def change_user(user: User, **changes: Any) -> None:
    with _protect_last_admin(user):
        for field, value in changes.items():
            setattr(user, field, value)
        if user.is_superuser and not user.is_admin:
            raise Conflict(f"{user.username} cannot be an admin of the site without being one of their team.")
        user.save(update_fields=changes)
        if "is_active" in changes:  # on reactivation too, for users whom an earlier release deactivated
            services.revoke_tokens(user)
            for session in Session.objects.filter(expire_date__gt=timezone.now()):
                if session.get_decoded().get(SESSION_KEY) == str(user.pk):
                    session.delete()


def remove_user(user: User) -> None:
    """Delete a user and their tokens. The team keeps their work, and the audit log keeps their name."""
    with _protect_last_admin(user):
        user.delete()


@contextmanager
def _protect_last_admin(user: User) -> Iterator[None]:
    """Run the block in a transaction, and raise Conflict if it removes the last admin of the team or the site."""
    admins = User.objects.filter(is_active=True, role=User.Role.ADMIN)
    with transaction.atomic():
        was_admin = user in admins.select_for_update(no_key=True).order_by("pk")  # or two admins could race
        user.refresh_from_db()
        name, team, was_site_admin = user.username, user.team, user.is_superuser
        yield
        if was_admin and not admins.filter(team=team).exists():
            raise Conflict(f"{name} is the last admin of the team {team}. Make someone else an admin first.")
        if was_admin and was_site_admin and not admins.filter(is_superuser=True).exists():
            raise Conflict(f"{name} is the last admin of the site. Make someone else one first.")


@contextmanager
def _convert_validation_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fields = error.message_dict if hasattr(error, "error_dict") else {"password": error.messages}
        raise BadField(f"{subject}: {' '.join(error.messages)}", fields) from None
