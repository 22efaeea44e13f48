"""Keeps patient data and secrets out of the server's log, whose readers may not be allowed to see them."""

import copy
import logging
import os
import traceback
from typing import Any

from django.db import OperationalError

TRACEBACK_HEADING = "Traceback (most recent call last):\n"


class PrivateFormatter(logging.Formatter):
    """Omits exception messages and request paths, which may contain a file name or a token."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # another handler may have cached the full text
        if (request := getattr(record, "request", None)) is not None and record.name.startswith("django."):
            match = getattr(request, "resolver_match", None)
            name = f"{request.method} {match.view_name}" if match else "A request"
            status = getattr(record, "status_code", "an error")
            record.msg, record.args = f"{name} was answered with {status} ({record.name})", ()
        elif isinstance(record.msg, BaseException):
            record.msg = describe_error(record.msg)
        elif isinstance(record.args, tuple):
            record.args = tuple(describe_error(arg) if isinstance(arg, BaseException) else arg for arg in record.args)
        return super().format(record)

    def formatException(self, exc_info: Any) -> str:
        chain: list[BaseException] = []
        error = exc_info[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nwhich led to:\n".join(
            f"{TRACEBACK_HEADING}{''.join(traceback.format_tb(error.__traceback__))}{describe_error(error)}"
            for error in reversed(chain)
        )


def describe_error(error: BaseException) -> str:
    """Return the error's type, and its message only if that comes from the system and so contains no user data."""
    name = type(error).__name__
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{name}: {os.strerror(error.errno)}"
    if isinstance(error, OperationalError | ImportError | NameError):
        return f"{name}: " + str(error).partition("\n")[0]
    return name
