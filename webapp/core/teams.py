"""The queryset that limits every request to the rows of the user's team."""

from typing import TYPE_CHECKING, Self, TypeVar

from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.db import models

if TYPE_CHECKING:
    from django.contrib.auth.models import _User as User  # django-stubs resolves it to AUTH_USER_MODEL
else:
    User = AbstractUser

Row = TypeVar("Row", bound=models.Model)


def is_shareable(model: type) -> bool:
    return hasattr(model, "shared_with")


class TeamQuerySet(models.QuerySet[Row]):
    def restrict(self, user: User | AnonymousUser) -> Self:
        """Return the rows of the user's team. A request finds everything that it reads or changes this way."""
        return self.filter(team=user.team_id) if isinstance(user, User) and user.is_active else self.none()

    def usable(self, user: User | AnonymousUser) -> Self:
        """Return the rows that the user may read and use: the team's own, and those shared with the team."""
        if not (is_shareable(self.model) and isinstance(user, User) and user.is_active):
            return self.restrict(user)
        return self.usable_by(user.team_id)

    def usable_by(self, team: int) -> Self:
        """Return the rows that a team may read and use. For jobs, which have a team but may have no user."""
        shared = self.model._default_manager.filter(shared_with=team).values("pk")
        return self.filter(models.Q(team=team) | models.Q(pk__in=shared))
