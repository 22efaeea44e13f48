"""The API's one error shape: `detail` is a sentence, and `fields` says which fields were wrong, if any."""

import errno
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.defaults import page_not_found
from rest_framework.exceptions import APIException, ParseError, ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from ml.errors import BadInput


class Conflict(APIException):
    status_code = 409


class TooLarge(APIException):
    status_code = 413
    default_detail = "The request is too large. Send a file as a field of a multipart form, as `curl -F` does."


class DiskFull(APIException):
    status_code = 507
    default_detail = "The server's disk is full. Delete old cases, or ask an admin to make room."


def as_response(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case BadInput():
            error = ParseError(str(error))
        case TooManyFilesSent():
            error = ParseError(f"A case may have at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} parts.")
        case RequestDataTooBig():
            error = TooLarge()
        case OSError(errno=errno.ENOSPC):
            error = DiskFull()
        case ValidationError(detail=dict(fields)):
            detail = " ".join(f"{name}: {_words(faults)}" for name, faults in fields.items())
            return Response({"detail": detail.removeprefix("non_field_errors: "), "fields": fields}, status=400)
    return exception_handler(error, context)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse(
            {"detail": "The API has no such address. All but those of files end in a slash."}, status=404
        )
    return page_not_found(request, exception)


def _words(faults: Any) -> str:
    if isinstance(faults, str):
        return faults
    return " ".join(map(_words, faults.values() if isinstance(faults, dict) else faults))
