import csv
import io
from collections.abc import Iterator

import django_filters
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from ml.analysis.report.tables import escape_formula
from webapp.audit.models import Entry
from webapp.core.api import INTEGER_ID_PATTERN, TeamViewSet
from webapp.core.pagination import UtcDateTimeFilter
from webapp.core.permissions import AdminsOnly

COLUMNS = [
    *("id", "at", "user", "action", "kind", "object_id", "case"),
    *("route", "detail", "address", "token", "deleted_team"),
]
CSV_CHUNK_ROWS = 1000


class EntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = Entry
        fields = COLUMNS


class EntryFilter(django_filters.FilterSet):
    since = UtcDateTimeFilter("at", "gte")
    before = UtcDateTimeFilter("at", "lt")

    class Meta:
        model = Entry
        fields = ["user", "action", "kind", "object_id", "case", "deleted_team"]


class EntryViewSet(TeamViewSet):
    """The team's read-only audit log, newest first. A site admin also gets the logs of deleted teams."""

    queryset = Entry.objects.all()
    serializer_class = EntrySerializer
    permission_classes = [AdminsOnly]
    filterset_class = EntryFilter
    lookup_value_regex = INTEGER_ID_PATTERN

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR}, filters=True)
    @action(detail=False)
    def export(self, request: Request) -> StreamingHttpResponse:
        """Return all entries that match the filters, as CSV."""
        return StreamingHttpResponse(
            _stream_csv(self.filter_queryset(self.get_queryset())),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": content_disposition_header(True, "audit.csv")},
        )


def _stream_csv(entries: QuerySet[Entry]) -> Iterator[str]:
    """Yield the entries as CSV. Each chunk has its own query, so that no cursor stays open for a slow client."""
    rows = entries.order_by("-id").values_list(*COLUMNS)
    yield ",".join(COLUMNS) + "\r\n"
    chunk = list(rows[:CSV_CHUNK_ROWS])
    while chunk:
        text = io.StringIO()
        csv.writer(text).writerows(
            [pk, at.isoformat(timespec="seconds"), *(escape_formula(str(cell or "")) for cell in cells)]
            for pk, at, *cells in chunk
        )
        yield text.getvalue()
        chunk = list(rows.filter(id__lt=chunk[-1][0])[:CSV_CHUNK_ROWS])
