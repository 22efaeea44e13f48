"""Exceptions and error responses. An API error has a `detail` sentence, and may have the errors of `fields`."""

import errno
import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views import defaults
from rest_framework.exceptions import APIException, NotFound, ParseError, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from ml.errors import BadInput
from webapp.core.storage import StorageError

log = logging.getLogger(__name__)


class BadField(BadInput):
    """Bad input that a form can show beside its fields."""

    def __init__(self, message: str, fields: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.fields = fields


class BadQuery(BadRequest):
    """A query string that cannot be applied in full. `fields` holds the errors of each parameter."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        super().__init__(" ".join(f"{name}: {_join_messages(errors)}" for name, errors in fields.items()))
        self.fields = fields


class Conflict(APIException):
    status_code = 409


class TooLarge(APIException):
    status_code = 413
    default_detail = "The request is too large. Send a file as a field of a multipart form, as `curl -F` does."


class Unavailable(APIException):
    status_code = 503
    default_detail = "The server cannot reach its database or its files. Try again in a moment."
    wait = 5  # becomes Retry-After


class DiskFull(APIException):
    status_code = 507
    default_detail = "The server's disk is full. Delete old cases, or ask an admin to make room."


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Convert an exception to an API error response, or return None for an unexpected one."""
    match error:
        case BadField():
            return Response({"detail": str(error), "fields": error.fields}, status=400)
        case BadInput():
            error = ParseError(str(error))
        case TooManyFilesSent():
            error = ParseError(f"A case may have at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} parts.")
        case TooManyFieldsSent():
            error = ParseError(f"A form may have at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS} fields. Send JSON.")
        case RequestDataTooBig():
            error = TooLarge()
        case OSError(errno=errno.ENOSPC):
            error = DiskFull()
        case OperationalError() | InterfaceError() | StorageError():
            log.error("A request failed: %s", error)
            error = DiskFull() if _is_disk_full(error) else Unavailable()
        case Http404():
            error = NotFound("Your team has no such thing. It may have been deleted.")
        case ValidationError(detail=dict(fields)):
            detail = " ".join(f"{name}: {_join_messages(errors)}" for name, errors in fields.items())
            return Response({"detail": detail.removeprefix("non_field_errors: "), "fields": fields}, status=400)
        case APIException(detail=list() | dict()):
            return Response({"detail": _join_messages(error.detail)}, status=error.status_code)
    return exception_handler(error, context)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, BadQuery):
        return render(request, "400.html", {"query_error": str(exception)}, status=400)
    detail = "The request is malformed, or is for a host name that this site does not answer to."
    return _api_error(request, 400, detail) or defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The API has no such address. All but those of files end in a slash."
    return _api_error(request, 404, detail) or defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    detail = "The server failed. Try again, or ask an admin to read its log."
    return _api_error(request, 500, detail) or defaults.server_error(request)


def _api_error(request: HttpRequest, status: int, detail: str) -> HttpResponse | None:
    """Return a JSON error for an API request, or None for a page request."""
    return JsonResponse({"detail": detail}, status=status) if request.path.startswith("/api/") else None


def _is_disk_full(error: Exception) -> bool:
    """Return whether a SQLite or PostgreSQL error means that the disk is full."""
    cause = error.__cause__
    return getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == "53100"


def _join_messages(errors: Any) -> str:
    if isinstance(errors, str):
        return errors
    return " ".join(map(_join_messages, errors.values() if isinstance(errors, dict) else errors))
