"""The API's OpenAPI schema, and the page that shows it."""

import threading
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView

NOUNS = {  # in the order of the reference page; any other comes last
    "cases": "Recordings, their analyses and their results.",
    "uploads": "Large files, sent in pieces by tus.",
    "jobs": "The progress, log and files of all work.",
    "reviews": "People's verdicts on episodes.",
    "comments": "On a case or an episode.",
    "offers": "Jobs that choose frames to correct.",
    "frames": "Those frames, and their corrections.",
    "datasets": "Labelled frames to train and score on.",
    "recipes": "How to train.",
    "trainings": "Jobs that train a model.",
    "evaluations": "Jobs that score models on the same frames.",
    "models": "Versions, and which is in use.",
    "renders": "Jobs that render instruments.",
    "gan-recipes": "How to train a CycleGAN.",
    "cyclegans": "Jobs that train one.",
    "generators": "What they make.",
    "translations": "Jobs that make renders look real.",
    "adaptations": "All those steps in one job.",
    "users": "People and their roles.",
    "teams": "Who owns what.",
    "tokens": "For scripts.",
    "audit": "Who did what.",
    "workers": "The machines that run jobs.",
    "metrics": "For Prometheus.",
}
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


def allow_any_json(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """A JSON field that may be null is written as "one of anything and null", which null itself fails by being both."""
    for component in result["components"]["schemas"].values():
        for field in component.get("properties", {}).values():
            if {} in field.get("oneOf", ()):
                del field["oneOf"]
    return result


def order_nouns(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    return result | {"tags": [{"name": name, "description": about} for name, about in NOUNS.items()]}


class LockedGenerator(SchemaGenerator):
    """Lets one thread parse at a time: drf-spectacular loads its extensions on first use, which is not thread-safe."""

    _lock = threading.Lock()

    def parse(self, input_request: Any, public: bool) -> Any:
        with self._lock:
            return super().parse(input_request, public)


@cache
def document() -> dict[str, Any]:
    return LockedGenerator().get_schema(public=True)


class _WrittenOnce(SchemaGenerator):
    def get_schema(self, request: Any = None, public: bool = False) -> dict[str, Any]:
        return document()


class SchemaView(SpectacularAPIView):
    generator_class = _WrittenOnce  # it is open to all, and takes a second to write


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")
