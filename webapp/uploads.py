"""Takes files in, whole or not at all."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, cast

from django.core.files.uploadedfile import TemporaryUploadedFile
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser

from webapp.core.signals import upload_starting


class UploadParser(MultiPartParser):
    """Refuses at once what the disk cannot hold, and a body that ends early, of which Django would keep some parts."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping | None = None) -> Any:
        request = cast(Mapping, parser_context)["request"]
        length = int(request.META["CONTENT_LENGTH"])
        upload_starting.send(type(self), length=length)
        try:
            return super().parse(cast(IO[bytes], _Whole(stream, length)), media_type, parser_context)
        except Exception:  # Django removes the files that were complete, but not the one it was writing
            for handler in request.upload_handlers:
                handler.upload_interrupted()
            raise


class _Whole:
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


def path_of(upload: TemporaryUploadedFile) -> Path:
    return Path(upload.temporary_file_path())
