from django.db import models
from django.utils import timezone

from webapp.accounts.models import Team, TeamQuerySet


class Action(models.TextChoices):
    VIEWED = "viewed"
    DOWNLOADED = "downloaded"
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"
    USED = "used"  # by another team, with which it is shared
    LOGGED_IN = "logged_in", "Logged in"
    LOGGED_OUT = "logged_out", "Logged out"
    LOGIN_FAILED = "login_failed", "Failed to log in"


class Entry(models.Model):
    """It points at things by id alone. So it outlives them, and never holds a name that may be a patient's."""

    team = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")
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
    once = models.CharField(max_length=64, null=True, unique=True)  # the same for the repeats of one reading

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ["-at", "-id"]
        indexes = [
            models.Index(fields=["team", "-at", "-id"]),
            models.Index(fields=["case"]),
            models.Index(fields=["team", "user"]),
        ]
