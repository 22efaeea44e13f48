"""Keeps patients and secrets out of the server's log, which is read by people who may see neither."""

import copy
import logging
import os
import traceback
from typing import Any

from django.db import OperationalError


class Private(logging.Formatter):
    """An error's message, or a request's path, may quote a file's name or a token. Neither is written."""

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # as another handler may have worded it
        if hasattr(record, "request") and record.name.startswith("django."):
            record.msg, record.args = _request_line(record), ()
        elif isinstance(record.msg, BaseException):
            record.msg = cause(record.msg)
        elif isinstance(record.args, tuple):
            record.args = tuple(cause(arg) if isinstance(arg, BaseException) else arg for arg in record.args)
        return super().format(record)

    def formatException(self, exc_info: Any) -> str:
        chain: list[BaseException] = []
        error = exc_info[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\nwhich led to:\n".join(
            f"Traceback (most recent call last):\n{''.join(traceback.format_tb(error.__traceback__))}{cause(error)}"
            for error in reversed(chain)
        )


def cause(error: BaseException) -> str:
    """The error's type, with its words only where they are the system's own."""
    name = type(error).__name__
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return f"{name}: {os.strerror(error.errno)}"
    if isinstance(error, OperationalError | ImportError | NameError):
        return f"{name}: " + str(error).partition("\n")[0]
    return name


def _request_line(record: Any) -> str:
    match = getattr(record.request, "resolver_match", None)
    where = f"{record.request.method} {match.view_name}" if match else "A request"
    return f"{where} was answered with {getattr(record, 'status_code', 'an error')} ({record.name})"
