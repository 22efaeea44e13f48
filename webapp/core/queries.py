"""Applies and validates query strings. No parameter is ignored, because a dropped filter gives a wrong export."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any
from urllib.parse import unquote

from django.db.models import QuerySet
from django.forms import MultipleHiddenInput, NullBooleanField
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.urls import ResolverMatch, re_path
from django.utils.deprecation import MiddlewareMixin
from django_filters import FilterSet

from webapp.core.errors import BadQuery
from webapp.core.schema import LockedGenerator

BOOLEANS = ("true", "false", "True", "False")  # django-filter would ignore any other value


class QueryMiddleware(MiddlewareMixin):
    """Checks each API request against the OpenAPI schema, so a call takes exactly the parameters that it documents."""

    def process_view(self, request: HttpRequest, view: Callable, *args: Any) -> HttpResponse | None:
        match = request.resolver_match
        if not (request.GET and isinstance(match, ResolverMatch) and match.namespace == "api"):
            return None
        types = _parameter_types(match.route, view).get("GET" if request.method == "HEAD" else str(request.method))
        try:
            if types is not None:  # otherwise the view refuses the method
                check_query(request.GET, types)
        except BadQuery as error:
            return JsonResponse({"detail": str(error), "fields": error.fields}, status=400)
        return None


def get_filters(request: HttpRequest) -> QueryDict:
    """Return a list's filters. A search may name a patient, so search.js sends it in a header and not in the URL."""
    filters = request.GET.copy()
    if (search := request.headers.get("Trocar-Search")) is not None:
        filters["search"] = unquote(search)
    return filters


def apply_filters(request: HttpRequest, filterset: type[FilterSet], rows: QuerySet) -> QuerySet:
    """Return the rows that match a page's query string. Raises BadQuery unless every filter can be applied."""
    bound_filters = filterset(get_filters(request), rows, request=request)
    types = {name: _field_type(field) for name, field in bound_filters.form.fields.items()}
    check_query(request.GET, types | {"page": "integer"}, allow_empty=True)  # a form sends its empty fields
    if not bound_filters.is_valid():
        raise BadQuery({name: list(errors) for name, errors in bound_filters.errors.items()})
    return bound_filters.qs


def check_query(query: QueryDict, types: Mapping[str, str], allow_empty: bool = False) -> None:
    """Raise BadQuery for a parameter that would be ignored. `types` maps each known name to its OpenAPI type."""
    errors = {}
    for name, values in query.lists():
        if name not in types:
            known = f"Use {', '.join(sorted(types))}." if types else "This call takes none."
            errors[name] = [f"There is no such parameter. {known}"]
        elif types[name] != "array" and len(set(values)) > 1:
            errors[name] = ["Give this parameter only once."]
        elif not all(map(str.strip, values)):
            if not allow_empty and name != "search":  # an empty search correctly matches every row
                errors[name] = ["Give this parameter a value, or leave it out."]
        elif types[name] == "boolean" and values[0] not in BOOLEANS:
            errors[name] = ["Give true or false."]
    if errors:
        raise BadQuery(errors)


@cache
def _parameter_types(route: str, view: Callable) -> dict[str, dict[str, str]]:
    """Map each method of one route to its query parameters' types. Writing the whole schema would take a second."""
    paths = LockedGenerator(patterns=[re_path(route, view)]).parse(None, public=True)
    return {
        method.upper(): {
            parameter["name"]: parameter["schema"].get("type", "string")
            for parameter in operation.get("parameters", [])
            if parameter["in"] == "query"
        }
        for operations in paths.values()
        for method, operation in operations.items()
    }


def _field_type(field: Any) -> str:
    if isinstance(field.widget, MultipleHiddenInput) or getattr(field.widget, "allow_multiple_selected", False):
        return "array"
    return "boolean" if isinstance(field, NullBooleanField) else "string"
