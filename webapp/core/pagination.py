"""The pagination and the time filter of API lists."""

from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ValidationError
from django_filters import IsoDateTimeFilter
from django_filters.fields import IsoDateTimeField
from rest_framework.pagination import PageNumberPagination


class Pagination(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 500
    page_size_query_description = f"How many results a page holds: {page_size} unless given, {max_page_size} at most."


class _UtcDateTimeField(IsoDateTimeField):
    def to_python(self, value: Any) -> datetime | None:
        """Parse an ISO 8601 time and convert it to UTC. A time that then overflows is invalid."""
        time = super().to_python(value)
        try:
            return time and time.astimezone(UTC)
        except OverflowError:
            raise ValidationError(self.error_messages["invalid"]) from None


class UtcDateTimeFilter(IsoDateTimeFilter):
    """Filters by an ISO 8601 time, converted to UTC because PostgreSQL refuses some valid offsets."""

    field_class = _UtcDateTimeField
