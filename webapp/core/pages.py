"""Helpers for page views. A page only reads: its scripts make every change through the API."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from django.contrib.auth.decorators import user_passes_test
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from webapp.core import auditing
from webapp.core.teams import Row, TeamQuerySet, User

View = Callable[..., HttpResponseBase]
PAGE_SIZE = 25


def get_user(request: HttpRequest) -> User:
    return cast(User, request.user)


def get_or_404(request: HttpRequest, rows: TeamQuerySet[Row], pk: Any) -> Row:
    """Return the row if the user's team may see it, and audit the view. Raises Http404 otherwise."""
    row = get_object_or_404(rows.usable(request.user), pk=pk)
    auditing.annotate(request, row)
    return row


def paginate(request: HttpRequest, rows: QuerySet | Sequence[Any], size: int = PAGE_SIZE) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def _role_required(audience: str, is_allowed: Callable[[User], bool]) -> Callable[[View], View]:
    """Return a decorator for a read-only page that answers 403 to users who are not allowed."""

    def check(user: Any) -> bool:
        if not is_allowed(user):
            raise PermissionDenied(f"This page is for {audience}.")
        return True

    return lambda view: require_safe(user_passes_test(check)(view))


member_required = _role_required("a team's members and admins", lambda user: user.is_member)
admin_required = _role_required("a team's admins", lambda user: user.is_admin)
site_admin_required = _role_required("the site's admins", lambda user: user.is_superuser)
