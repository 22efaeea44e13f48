"""File responses, with support for the Range requests of players and resumed downloads."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from django.db import close_old_connections
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from webapp.core import storage

CHUNK_BYTES = 2**18
MIME_TYPES = mimetypes.MimeTypes()  # Python's own table, because Windows gives CSV the type of an Excel file


def send_file(request: HttpRequest, path: Path, name: str) -> HttpResponseBase:
    """Stream a stored file. S3 files also pass through the site, so that every request is authorized and audited."""
    store = storage.get_backend()
    try:
        stored = store.stat(path)
        file = store.open(stored)
    except FileNotFoundError:
        raise Http404 from None
    return _build_response(request, file, stored.size, stored.version, name)


def send_bytes(request: HttpRequest, content: bytes, name: str) -> HttpResponseBase:
    """Send generated content as a file download."""
    return _build_response(request, BytesIO(content), len(content), hashlib.sha256(content).hexdigest(), name)


def _build_response(request: HttpRequest, file: BinaryIO, size: int, version: str, name: str) -> HttpResponseBase:
    etag = f'"{version}"'
    use_range = request.method == "GET" and request.headers.get("If-Range", etag) == etag
    requested = _parse_range(request.headers.get("Range", ""), size) if use_range else None
    if requested is not None and not requested:
        file.close()
        error = {"detail": f"The file has {size} bytes, and none of them is in that range."}
        return JsonResponse(error, status=416, headers={"Content-Range": f"bytes */{size}"})
    span = requested or range(size)
    response = StreamingHttpResponse(
        _ChunkIterator(file, range(0) if request.method == "HEAD" else span),
        status=206 if requested else 200,
        content_type=MIME_TYPES.guess_type(name)[0] or "application/octet-stream",
        headers={
            "Accept-Ranges": "bytes",
            "ETag": etag,
            "Content-Length": str(len(span)),
            "Content-Disposition": content_disposition_header(True, name),
        },
    )
    if requested:
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    return response


def _parse_range(header: str, size: int) -> range | None:
    """Return the byte range in a Range header, which may be empty. Returns None for a malformed or multiple range."""
    match = re.fullmatch(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", header.strip(), re.IGNORECASE)
    if not match:
        return None
    first, last, suffix_length = match.groups()
    if suffix_length:
        return range(max(0, size - int(suffix_length)), size) if size or not int(suffix_length) else None  # empty file
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class _ChunkIterator:
    def __init__(self, file: BinaryIO, span: range) -> None:
        self._file, self._span = file, span
        self.close = file.close  # Django calls it, even if the client left before the first chunk

    def __iter__(self) -> Iterator[bytes]:
        close_old_connections()  # a player may read for an hour, and PostgreSQL's connections are limited
        self._file.seek(self._span.start)
        for start in self._span[::CHUNK_BYTES]:
            yield self._file.read(min(CHUNK_BYTES, self._span.stop - start))


def send_image(content: bytes, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(False, name)}
    return HttpResponse(content, content_type="image/png" if name.endswith(".png") else "image/jpeg", headers=headers)
