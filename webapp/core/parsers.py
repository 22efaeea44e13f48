"""Request parsers that refuse incomplete bodies, deeply nested JSON, and text that a database cannot store."""

import json
import math
import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import IO, Any, cast

from django.core.files.uploadedfile import TemporaryUploadedFile
from rest_framework.exceptions import ParseError
from rest_framework.parsers import FormParser, JSONParser, MultiPartParser

from webapp.core.signals import upload_starting

MAX_JSON_DEPTH = 20
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
TOO_DEEP = f"The JSON is nested more than {MAX_JSON_DEPTH} deep."


class JsonParser(JSONParser):
    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        return load_json(stream.read())


class CompleteFormParser(FormParser):
    """Refuses a form whose body ended early, which would otherwise parse with fields missing or cut."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        body = stream.read()
        if len(body) < int(cast(Mapping, parser_context)["request"].META["CONTENT_LENGTH"]):
            raise ParseError("The request was cut short. Send it again.")
        return super().parse(BytesIO(body), media_type, parser_context)


def load_json(text: str | bytes) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise ParseError(TOO_DEEP) from None
    except ValueError as error:
        raise ParseError(f"This is not JSON: {error}") from None
    _validate_json(value, MAX_JSON_DEPTH)
    return value


def _validate_json(value: Any, depth_left: int) -> None:
    if isinstance(value, dict | list):
        if not depth_left:
            raise ParseError(TOO_DEEP)
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _validate_json(item, depth_left - 1)
    elif isinstance(value, str) and UNSTORABLE.search(value):
        raise ParseError("The JSON holds a NUL character, or half of a surrogate pair.")
    elif isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else math.inf):
        raise ParseError("The JSON holds a number that is too large, or not a number.")


class UploadParser(MultiPartParser):
    """Refuses an upload that the disk cannot hold, and a truncated body, of which Django would keep some files."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        request = cast(Mapping, parser_context)["request"]
        length = int(request.META["CONTENT_LENGTH"])
        upload_starting.send(type(self), length=length)
        try:
            return super().parse(cast(IO[bytes], _LengthCheckedStream(stream, length)), media_type, parser_context)
        except Exception:  # Django removes the files that were complete, but not the one it was writing
            for handler in request.upload_handlers:
                handler.upload_interrupted()
            raise


class _LengthCheckedStream:
    def __init__(self, stream: IO[bytes], length: int) -> None:
        self._stream, self._left = stream, length

    def read(self, size: int) -> bytes:
        try:
            chunk = self._stream.read(size)
        except OSError:  # the connection was lost
            chunk = b""
        if self._left and not chunk:
            raise ParseError("The upload was cut short, so nothing of it was kept. Send it again.")
        self._left -= len(chunk)
        return chunk


def get_temporary_path(upload: TemporaryUploadedFile) -> Path:
    return Path(upload.temporary_file_path())
