"""The API's OpenAPI schema, and the page that shows it."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView

ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "What went wrong, and what to do."},
        "fields": {"type": "object", "description": "The faults of each field, where the request's form was wrong."},
    },
}
RETRY_AFTER = {"Retry-After": {"description": "The seconds to wait.", "schema": {"type": "integer"}}}
FAULTS: dict[str, dict[str, Any]] = {
    "429": {"description": "Too many requests.", "headers": RETRY_AFTER},
    "4XX": {"description": "The request was refused. Another team's objects answer 404."},
    "5XX": {"description": "The server failed, its database is away (503), or its disk is full (507)."},
}


class TokenScheme(KnoxTokenScheme):
    target_class = "webapp.accounts.tokens.TokenAuthentication"
    name = "token"


def add_errors(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Any call can end in the one error shape."""
    result["components"]["schemas"]["Error"] = ERROR
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}}
    for path in result["paths"].values():
        for operation in path.values():
            operation["responses"] |= {status: fault | body for status, fault in FAULTS.items()}
    return result


@cache
def document() -> dict[str, Any]:
    return SchemaGenerator().get_schema(public=True)


class _WrittenOnce(SchemaGenerator):
    def get_schema(self, request: Any = None, public: bool = False) -> dict[str, Any]:
        return document()


class SchemaView(SpectacularAPIView):
    generator_class = _WrittenOnce  # it is open to all, and takes a second to write


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")
