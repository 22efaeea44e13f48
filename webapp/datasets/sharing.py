"""What datasets, models and generators have in common in the API: each may be another team's."""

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

from webapp.accounts.models import Shareable, Team
from webapp.core import trail
from webapp.core.api import Form, TeamViewSet
from webapp.core.pagination import MomentFilter
from webapp.core.permissions import AdminsOnly
from webapp.datasets.aliases import Aliases, aliases
from webapp.datasets.models import AliasKey


class SharedSerializer(serializers.ModelSerializer):
    """Needs `select_related("team")` and `prefetch_related("shared_with")`."""

    private: dict[str, Any] = {}  # field → what another team gets in its place

    shared_by = serializers.SerializerMethodField(help_text="The team that owns it, if that is another.")
    shared_with = serializers.SerializerMethodField(help_text="The teams that the own team has shared it with.")

    def get_shared_by(self, row: Shareable) -> str | None:
        return None if self.is_own(row) else row.team.name

    def get_shared_with(self, row: Shareable) -> list[str]:
        return sorted(team.name for team in row.shared_with.all()) if self.is_own(row) else []

    def to_representation(self, instance: Shareable) -> dict[str, Any]:
        return super().to_representation(instance) | ({} if self.is_own(instance) else self.private)

    def is_own(self, row: Shareable) -> bool:
        return row.team_id == self.context["request"].user.team_id

    def aliases_of(self, row: Shareable) -> Aliases:
        return aliases(row.team_id, self._alias_keys.get(row.team_id))

    @cached_property
    def _alias_keys(self) -> dict[int, AliasKey]:
        """One serializer writes all the rows of a list."""
        return AliasKey.objects.in_bulk()


class SharedFilter(filters.FilterSet):
    search = filters.CharFilter("name", "icontains", help_text="Part of its name.")
    own = filters.BooleanFilter(method="owned", help_text="False gives those that other teams have shared.")
    created_after = MomentFilter("created_at", "gte")
    created_before = MomentFilter("created_at", "lt")

    def owned(self, rows: QuerySet, name: str, own: bool) -> QuerySet:
        return (rows.filter if own else rows.exclude)(team=self.request.user.team_id)


def _teams(**options: Any) -> serializers.Field:
    return serializers.SlugRelatedField("name", queryset=Team.objects.all(), many=True, **options)


class SharingForm(Form):
    teams = _teams(help_text="By name. An empty list ends the sharing.")


class SharingChangeForm(Form):
    add_teams = _teams(default=list, help_text="By name.")
    remove_teams = _teams(default=list)


class SharingViewSet(TeamViewSet):
    """For `Shareable` rows."""

    @extend_schema(request=SharingForm, responses=SharingForm)
    @extend_schema(request=SharingChangeForm, responses=SharingForm, methods=["PATCH"])
    @action(detail=True, methods=["get", "put", "patch"], permission_classes=[AdminsOnly])
    def sharing(self, request: Request, pk: str) -> Response:
        """The other teams that may read and use it. They can never change it, nor share it further."""
        row: Shareable = self.get_object()
        if row.team_id != self.user.team_id:
            raise Http404
        if request.method == "PUT":
            row.shared_with.set(set(self.read(SharingForm)["teams"]) - {row.team})
        elif request.method == "PATCH":
            changes = self.read(SharingChangeForm)
            row.shared_with.add(*set(changes["add_teams"]) - {row.team})
            row.shared_with.remove(*changes["remove_teams"])
        teams = row.shared_with.order_by("name")
        if request.method not in SAFE_METHODS:
            trail.note(request, detail=f"shared with {', '.join(team.name for team in teams) or 'no other team'}")
        return self.answer({"teams": teams}, shape=SharingForm)
