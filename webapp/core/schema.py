"""Generates the API's OpenAPI schema."""

import threading
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator

TAGS = {  # in the order of the reference page; any other comes last
    "cases": "Recordings, their analyses and their results.",
    "uploads": "Large files, sent in chunks with the tus protocol.",
    "jobs": "The progress, log and files of all work.",
    "reviews": "People's verdicts on episodes.",
    "comments": "Comments on a case or an episode.",
    "offers": "Jobs that choose frames to correct.",
    "frames": "Suggested frames and their corrections.",
    "datasets": "Labelled frames to train and score on.",
    "recipes": "Training settings.",
    "trainings": "Jobs that train a model.",
    "evaluations": "Jobs that score models on the same frames.",
    "models": "Model versions, and which one is in use.",
    "renders": "Jobs that render instruments.",
    "gan-recipes": "CycleGAN training settings.",
    "cyclegans": "Jobs that train a CycleGAN.",
    "generators": "Trained CycleGAN generators.",
    "translations": "Jobs that make renders look real.",
    "adaptations": "Jobs that run all synthetic data steps in turn.",
    "users": "People and their roles.",
    "teams": "Teams, which own all other objects.",
    "tokens": "API tokens for scripts.",
    "audit": "The audit log.",
    "workers": "The machines that run jobs.",
    "metrics": "Prometheus metrics.",
}
ERROR_SCHEMA = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "What went wrong, and what to do."},
        "fields": {"type": "object", "description": "The errors of each invalid field."},
    },
}
RETRY_AFTER = {"Retry-After": {"description": "The seconds to wait.", "schema": {"type": "integer"}}}
ERROR_RESPONSES: dict[str, dict[str, Any]] = {
    "429": {"description": "Too many requests.", "headers": RETRY_AFTER},
    "4XX": {"description": "The request was refused. Another team's objects answer 404."},
    "5XX": {"description": "The server failed, its database is unreachable (503), or its disk is full (507)."},
}


def postprocess(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """Add the error responses and the tag descriptions to the schema, and correct its nullable JSON fields."""
    components = result["components"]["schemas"]
    components["Error"] = ERROR_SCHEMA
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}}
    for path in result["paths"].values():
        for operation in path.values():
            operation["responses"] |= {status: response | body for status, response in ERROR_RESPONSES.items()}
    for component in components.values():
        for field in component.get("properties", {}).values():
            if {} in field.get("oneOf", ()):  # null matches both "anything" and "null", so it would fail `oneOf`
                del field["oneOf"]
    return result | {"tags": [{"name": name, "description": text} for name, text in TAGS.items()]}


class LockedGenerator(SchemaGenerator):
    """Lets one thread parse at a time: drf-spectacular loads its extensions on first use, which is not thread-safe."""

    _lock = threading.Lock()

    def parse(self, input_request: Any, public: bool) -> Any:
        with self._lock:
            return super().parse(input_request, public)


@cache
def generate_schema() -> dict[str, Any]:
    return LockedGenerator().get_schema(public=True)


class CachedGenerator(SchemaGenerator):
    """Generates the schema only once, because that takes a second and anyone may request it."""

    def get_schema(self, request: Any = None, public: bool = False) -> dict[str, Any]:
        return generate_schema()
