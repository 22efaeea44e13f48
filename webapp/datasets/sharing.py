"""The serializers, filter and viewset for objects that teams can share: datasets, models and generators."""

from functools import cached_property
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.accounts.models import Shareable, Team, User
from webapp.core import auditing
from webapp.core.api import InputSerializer, TeamViewSet
from webapp.core.pagination import UtcDateTimeFilter
from webapp.core.permissions import AdminsOnly
from webapp.datasets.aliases import Aliases, alias_function
from webapp.datasets.models import AliasKey


class SharedSerializer(serializers.ModelSerializer):
    """A shareable object. Its queryset needs `select_related("team")` and `prefetch_related("shared_with")`."""

    private: dict[str, Any] = {}  # field → the value that other teams get instead

    shared_by = serializers.SerializerMethodField(help_text="The team that owns it, if that is not your team.")
    shared_with = serializers.SerializerMethodField(help_text="The teams that your team has shared it with.")

    def get_shared_by(self, row: Shareable) -> str | None:
        return None if self.is_own(row) else row.team.name

    def get_shared_with(self, row: Shareable) -> list[str]:
        return sorted(team.name for team in row.shared_with.all()) if self.is_own(row) else []

    def to_representation(self, instance: Shareable) -> dict[str, Any]:
        return super().to_representation(instance) | ({} if self.is_own(instance) else self.private)

    def is_own(self, row: Shareable) -> bool:
        return row.team_id == self.context["request"].user.team_id

    def aliases_of(self, row: Shareable) -> Aliases:
        """Return the function that maps the row's case names to the aliases that other teams see."""
        return alias_function(row.team_id, self._alias_keys.get(row.team_id))

    @cached_property
    def _alias_keys(self) -> dict[int, AliasKey]:
        """Return every team's alias key. Cached, so that a whole list needs only one query."""
        return AliasKey.objects.in_bulk()


class SharedFilter(filters.FilterSet):
    search = filters.CharFilter("name", "icontains", help_text="Part of its name.")
    own = filters.BooleanFilter(method="filter_own", help_text="False lists what other teams have shared with yours.")
    created_after = UtcDateTimeFilter("created_at", "gte")
    created_before = UtcDateTimeFilter("created_at", "lt")

    def filter_own(self, rows: QuerySet, name: str, own: bool) -> QuerySet:
        return (rows.filter if own else rows.exclude)(team=self.request.user.team_id)


def _teams_field(**options: Any) -> serializers.Field:
    return serializers.SlugRelatedField("name", queryset=Team.objects.all(), many=True, **options)


class SharingFormSerializer(InputSerializer):
    teams = _teams_field(help_text="By name. An empty list ends the sharing.")


class SharingChangeFormSerializer(InputSerializer):
    add_teams = _teams_field(default=list, help_text="By name.")
    remove_teams = _teams_field(default=list)


class SharingViewSet(TeamViewSet):
    @extend_schema(request=SharingFormSerializer, responses=SharingFormSerializer)
    @extend_schema(request=SharingChangeFormSerializer, responses=SharingFormSerializer, methods=["PATCH"])
    @action(detail=True, methods=["get", "put", "patch"], permission_classes=[AdminsOnly])
    def sharing(self, request: Request, pk: str) -> Response:
        """Get or change the teams that may read and use this object. They cannot change it or share it further."""
        row: Shareable = self.get_object()
        if row.team_id != self.user.team_id:
            raise Http404
        if request.method == "PUT":
            row.shared_with.set(set(self.validate_body(SharingFormSerializer)["teams"]) - {row.team})
        elif request.method == "PATCH":
            changes = self.validate_body(SharingChangeFormSerializer)
            row.shared_with.add(*set(changes["add_teams"]) - {row.team})
            row.shared_with.remove(*changes["remove_teams"])
        teams = row.shared_with.order_by("name")
        if request.method not in SAFE_METHODS:
            auditing.annotate(
                request, detail=f"shared with {', '.join(team.name for team in teams) or 'no other team'}"
            )
        return self.respond({"teams": teams}, serializer=SharingFormSerializer)


def sharing_context(user: User, row: Shareable) -> dict[str, Any]:
    """Return the template context for an object's edit buttons and for improve/share.html."""
    is_own = row.team_id == user.team_id
    shared = list(row.shared_with.order_by("name")) if is_own else []
    may_change = is_own and user.is_admin
    others = Team.objects.exclude(pk=user.team_id).order_by("name") if may_change else ()
    return {"is_own": is_own, "may_change": may_change, "shared_with": shared, "teams": others}
