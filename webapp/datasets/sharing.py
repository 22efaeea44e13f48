"""What datasets, models and generators have in common in the API: each may be another team's."""

from functools import cached_property
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from rest_framework import serializers

from webapp.accounts.models import Shareable
from webapp.datasets.aliases import Aliases, aliases
from webapp.datasets.models import AliasKey
from webapp.paging import MomentFilter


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
