"""Sends a file, or the range of it that a player or a resumed download asks for."""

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
TYPES = mimetypes.MimeTypes()  # Python's own table: that of a Windows machine calls CSV a spreadsheet


def send(request: HttpRequest, path: Path, name: str) -> HttpResponseBase:
    """It passes through the site, on S3 too, so the gate and the audit log see every request."""
    store = storage.store()
    try:
        stored = store.stat(path)
        file = store.open(stored)
    except FileNotFoundError:
        raise Http404 from None
    return _send(request, file, stored.size, stored.version, name)


def send_made(request: HttpRequest, content: bytes, name: str) -> HttpResponseBase:
    """For a file that is made as it is asked for."""
    return _send(request, BytesIO(content), len(content), hashlib.sha256(content).hexdigest(), name)


def _send(request: HttpRequest, file: BinaryIO, size: int, version: str, name: str) -> HttpResponseBase:
    etag = f'"{version}"'
    ranged = request.method == "GET" and request.headers.get("If-Range", etag) == etag
    asked = _range(request.headers.get("Range", ""), size) if ranged else None
    if asked is not None and not asked:
        file.close()
        refusal = {"detail": f"The file has {size} bytes, and none of them is in that range."}
        return JsonResponse(refusal, status=416, headers={"Content-Range": f"bytes */{size}"})
    span = asked or range(size)
    response = StreamingHttpResponse(
        _Chunks(file, range(0) if request.method == "HEAD" else span),
        status=206 if asked else 200,
        content_type=TYPES.guess_type(name)[0] or "application/octet-stream",
        headers={
            "Accept-Ranges": "bytes",
            "ETag": etag,
            "Content-Length": str(len(span)),
            "Content-Disposition": content_disposition_header(True, name),
        },
    )
    if asked:
        response["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    return response


def _range(header: str, size: int) -> range | None:
    """The bytes asked for, which may be none. A header that is malformed, or asks for several ranges, is ignored."""
    match = re.fullmatch(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", header.strip(), re.IGNORECASE)
    if not match:
        return None
    first, last, tail = match.groups()
    if tail:
        return range(max(0, size - int(tail)), size) if size or not int(tail) else None  # no range names no bytes
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class _Chunks:
    def __init__(self, file: BinaryIO, span: range) -> None:
        self._file, self._span = file, span
        self.close = file.close  # Django calls it, even if the client left before the first chunk

    def __iter__(self) -> Iterator[bytes]:
        close_old_connections()  # a player may read for an hour, and PostgreSQL has only so many
        self._file.seek(self._span.start)
        for start in self._span[::CHUNK_BYTES]:
            yield self._file.read(min(CHUNK_BYTES, self._span.stop - start))


def send_image(content: bytes, name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(False, name)}
    return HttpResponse(content, content_type="image/png" if name.endswith(".png") else "image/jpeg", headers=headers)
