"""What each role may do in the API. `TeamQuerySet.restrict` decides on which rows."""

from typing import Any

from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request

from webapp.core.teams import User


class AnyRole(IsAuthenticated):
    """Allows every user. For calls that change no team data, such as an export or a change of one's own password."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.user, User) and self.allows(request.user, request.method in SAFE_METHODS)

    def allows(self, user: User, reading: bool) -> bool:
        return True


class MembersWrite(AnyRole):
    """Lets all users read, and members write. It is the default, so viewers cannot write through a new view."""

    message = "A viewer can only look. Ask an admin of your team to make you a member."

    def allows(self, user: User, reading: bool) -> bool:
        return reading or user.is_member


class AdminsWrite(AnyRole):
    message = "Only an admin of your team may do this."

    def allows(self, user: User, reading: bool) -> bool:
        return reading or user.is_admin


class AdminsOnly(AdminsWrite):
    def allows(self, user: User, reading: bool) -> bool:
        return user.is_admin


class SiteAdminsOnly(AnyRole):
    message = "Only an admin of the site may do this."

    def allows(self, user: User, reading: bool) -> bool:
        return user.is_superuser


class SiteAdminsWrite(SiteAdminsOnly):
    def allows(self, user: User, reading: bool) -> bool:
        return reading or user.is_superuser
