import unicodedata
import uuid
from typing import Any, ClassVar, Self

from django.contrib.auth import models as auth
from django.db import models
from django.utils import timezone

from webapp.core.auditing import TOKEN_PREFIX_LENGTH
from webapp.core.teams import TeamQuerySet

DEFAULT_TEAM = "default"


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)
    deleted_models = models.PositiveIntegerField(default=0)  # counted, so that version numbers are not reused

    def __str__(self) -> str:
        return self.name

    @property
    def audit_id(self) -> str:
        """The name that identifies the team in the audit log."""
        return self.name


def fold_name(name: str) -> str:
    """Return the form in which user names are compared. SQLite's own `iexact` folds only ASCII."""
    return unicodedata.normalize("NFKC", name).casefold()


class UserQuerySet(TeamQuerySet["User"]):
    def named(self, name: str) -> "User | None":
        """Return the user with this name, ignoring case. If several users match, only an exact match counts."""
        if exact := self.filter(username=name).first():
            return exact
        matches = [pk for pk, other in self.values_list("pk", "username") if fold_name(other) == fold_name(name)]
        return self.filter(pk=matches[0]).first() if len(matches) == 1 else None

    def restrict(self, user: "User | auth.AnonymousUser") -> Self:
        """Return the users that `user` manages. A user who is not an admin gets only their own row."""
        if not (isinstance(user, User) and user.is_active):
            return self.none()
        if user.is_superuser:
            return self.all()
        return self.filter(team=user.team_id) if user.is_admin else self.filter(pk=user.pk)


class UserManager(auth.UserManager["User"]):
    def get_queryset(self) -> UserQuerySet:
        return UserQuerySet(self.model, using=self._db)

    def restrict(self, user: "User | auth.AnonymousUser") -> UserQuerySet:
        return self.get_queryset().restrict(user)

    def named(self, name: str) -> "User | None":
        return self.get_queryset().named(name)

    def get_by_natural_key(self, username: str | None) -> "User":
        """Return the user for Django's login, ignoring case."""
        if not (user := self.named(username or "")):
            raise self.model.DoesNotExist
        return user

    def create_superuser(
        self, username: str, email: str | None = None, password: str | None = None, **fields: Any
    ) -> "User":
        """Create a site admin in the default team, because `manage.py createsuperuser` does not ask for a team."""
        team, _ = Team.objects.get_or_create(name=DEFAULT_TEAM)
        return super().create_superuser(username, email, password, team=team, role=User.Role.ADMIN, **fields)


class User(auth.AbstractUser):
    """A user. `is_superuser` marks a site admin, who still sees only the cases of their own team."""

    class Role(models.TextChoices):
        VIEWER = "viewer"
        MEMBER = "member"
        ADMIN = "admin"

    team = models.ForeignKey(Team, models.PROTECT, related_name="users")
    role = models.CharField(max_length=16, choices=Role, default=Role.MEMBER)

    objects: ClassVar[UserManager] = UserManager()

    @property
    def is_member(self) -> bool:
        """Whether the user may change cases. True for admins too."""
        return self.role in (self.Role.MEMBER, self.Role.ADMIN)

    @property
    def is_admin(self) -> bool:
        return self.role == self.Role.ADMIN

    @property
    def audit_id(self) -> str:
        """The name that identifies the user in the audit log."""
        return self.username


class TeamOwned(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    team = models.ForeignKey(Team, models.PROTECT)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TeamQuerySet.as_manager()

    class Meta:
        abstract = True
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["team", "-created_at"])]


class Shareable(TeamOwned):
    """A row that its team's admin can let other teams read and use."""

    shared_with = models.ManyToManyField(Team, related_name="+")

    class Meta(TeamOwned.Meta):
        abstract = True


class TokenQuerySet(TeamQuerySet["Token"]):
    def restrict(self, user: User | auth.AnonymousUser) -> Self:
        """Return the unexpired tokens of the users that `user` manages."""
        users = User.objects.restrict(user)
        if not user.is_superuser:
            users = users.filter(is_superuser=False)
        return self.filter(hashed__user__in=users, hashed__expiry__gt=timezone.now())


class Token(models.Model):
    """The name and usage of an API token. Its hash and expiry are in knox's row."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    hashed = models.OneToOneField("knox.AuthToken", models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    renews = models.BooleanField(default=True, help_text="Whether each use puts its expiry off.")
    used_at = models.DateTimeField(null=True, help_text="To the hour.")

    objects = TokenQuerySet.as_manager()

    class Meta:
        ordering = ["-hashed__created"]

    @property
    def start(self) -> str:
        """Return the token's first characters, which identify it in lists."""
        return self.hashed.token_key[:TOKEN_PREFIX_LENGTH]

    audit_id = start

    @property
    def team_id(self) -> int:
        return self.hashed.user.team_id


class Allowance(models.Model):
    """The number of requests granted to a user or an IP address in one minute."""

    whose = models.CharField(max_length=64)
    minute = models.PositiveIntegerField()
    used = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["whose", "minute"], name="one_allowance_a_minute")]
