from typing import Any, Self

from django.contrib.auth.models import AnonymousUser
from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from webapp.core.auditing import Action
from webapp.core.signals import find_usernames
from webapp.core.teams import TeamQuerySet, User


class EntryQuerySet(TeamQuerySet["Entry"]):
    def restrict(self, user: User | AnonymousUser) -> Self:
        """Return the team's entries. A site admin also gets the entries of deleted teams, which have no admin."""
        own, orphans = super().restrict(user), self.filter(team=None)
        return own | orphans if user.is_active and user.is_superuser and orphans.exists() else own  # OR is slower


class Entry(models.Model):
    """An audit log entry. It refers to objects only by id, so it outlives them and never stores a patient's name."""

    team = models.ForeignKey("accounts.Team", models.SET_NULL, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    user = models.CharField(max_length=150, blank=True, help_text="Empty for the server's command line.")
    address = models.GenericIPAddressField(null=True)
    token = models.CharField(max_length=8, blank=True, help_text="How the token starts, if one was used.")
    action = models.CharField(max_length=16, choices=Action)
    kind = models.CharField(max_length=64, blank=True, help_text="Of the object, such as `case` or `dataset`.")
    object_id = models.CharField(max_length=150, blank=True, help_text="Empty for a list.")
    case = models.UUIDField(null=True, help_text="The case that the object belongs to.")
    route = models.CharField(max_length=100, blank=True, help_text="The name of the page or endpoint.")
    detail = models.CharField(max_length=200, blank=True)
    deleted_team = models.CharField(max_length=100, blank=True, help_text="The team's name, if it has been deleted.")
    once = models.CharField(max_length=64, null=True, unique=True)  # deduplication key for repeated views

    objects = EntryQuerySet.as_manager()

    class Meta:
        ordering = ["-at", "-id"]
        indexes = [
            models.Index(fields=["team", "-at", "-id"]),
            models.Index(fields=["case"]),
            models.Index(fields=["team", "user"]),
        ]


@receiver(find_usernames)
def _logged_usernames(**kwargs: Any) -> set[str]:
    """Return the name of every user who has acted, or been acted on, in any team's log."""
    entries = Entry.objects.order_by()
    actors = entries.values_list("user", flat=True).distinct()
    return {*actors, *entries.filter(kind="user").values_list("object_id", flat=True).distinct()} - {""}


@receiver(pre_delete, sender="accounts.Team")
def _record_deleted_team_name(instance: Any, **kwargs: Any) -> None:
    Entry.objects.filter(team=instance).update(deleted_team=instance.name)
