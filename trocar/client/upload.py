"""Resumable uploads by tus. The site finds an earlier attempt by its checksum, so the client keeps no state."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trocar.client.connection import ClientError, Connection
from trocar.progress import bytes_bar

CHUNK_BYTES = 2**24
TUS_HEADERS = {"Tus-Resumable": "1.0.0"}


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    sha256: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file to find its size and checksum."""
        digest = hashlib.sha256()
        with path.open("rb") as file, bytes_bar(f"Reading {path.name}", path.stat().st_size) as progress:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
                progress(file.tell())
            return cls(path, file.tell(), digest.hexdigest())


def upload(connection: Connection, file: File) -> str:
    """Upload a file, resuming any earlier attempt, and return the upload's id."""
    earlier = [row for row in connection.pages("uploads/", sha256=file.sha256) if row["size"] == file.size]
    url = max(earlier, key=lambda row: row["offset"])["url"] if earlier else _create_upload(connection, file)
    offset, backoff = _fetch_offset(connection, url), connection.backoff()
    with file.path.open("rb") as source, bytes_bar(f"Sending {file.path.name}", file.size, offset) as progress:
        while offset < file.size:
            source.seek(offset)
            if not (chunk := source.read(min(CHUNK_BYTES, file.size - offset))):
                raise ClientError(f"{file.path}: it changed while it was being sent")
            headers = TUS_HEADERS | {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
            try:
                offset = int(connection.request("PATCH", url, data=chunk, headers=headers).headers["Upload-Offset"])
                backoff = connection.backoff()
            except ClientError as error:
                if error.status not in (408, 409):  # after these, the site may have more bytes than `offset`
                    raise
                before, offset = offset, _fetch_offset(connection, url)
                if offset <= before:
                    backoff.wait(error)
            progress(offset)
    return url.rstrip("/").rpartition("/")[2]


def _create_upload(connection: Connection, file: File) -> str:
    fields = {"filename": file.path.name, "sha256": file.sha256}
    metadata = ",".join(f"{key} {b64encode(text.encode(errors='replace')).decode()}" for key, text in fields.items())
    headers = TUS_HEADERS | {"Upload-Length": str(file.size), "Upload-Metadata": metadata}
    return connection.request("POST", "uploads/", headers=headers).headers["Location"]


def _fetch_offset(connection: Connection, url: str) -> int:
    return int(connection.request("HEAD", url, headers=TUS_HEADERS).headers["Upload-Offset"])
