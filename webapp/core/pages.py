"""What the pages' views share. A page only reads: its scripts make every change through the API."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, cast

from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from webapp.core import trail
from webapp.core.teams import Row, TeamQuerySet, User

View = Callable[..., HttpResponseBase]
ROWS_A_PAGE = 25


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def find(request: HttpRequest, rows: TeamQuerySet[Row], pk: Any) -> Row:
    """The row that a page shows, through the gate and into the audit log."""
    row = get_object_or_404(rows.usable(request.user), pk=pk)
    trail.note(request, row)
    return row


def page_of(request: HttpRequest, rows: QuerySet | Sequence[Any], size: int = ROWS_A_PAGE) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def _for(whom: str, allowed: Callable[[User], bool]) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not allowed(user_of(request)):
                raise PermissionDenied(f"This page is for {whom}.")
            return view(request, **arguments)

        return require_safe(guarded)

    return decorate


for_members = _for("a team's members and admins", lambda user: user.is_member)
for_admins = _for("a team's admins", lambda user: user.is_admin)
for_site_admins = _for("the site's admins", lambda user: user.is_superuser)
