"""Sends a file by tus. The site finds an earlier try by the file's checksum, so this machine keeps no state."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trocar.client.connection import ClientError, Connection
from trocar.progress import bytes_bar

CHUNK_BYTES = 2**24
TUS = {"Tus-Resumable": "1.0.0"}


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    sha256: str

    @classmethod
    def read(cls, path: Path) -> Self:
        digest = hashlib.sha256()
        with path.open("rb") as file, bytes_bar(f"Reading {path.name}", path.stat().st_size) as reached:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
                reached(file.tell())
            return cls(path, file.tell(), digest.hexdigest())


def upload(connection: Connection, file: File) -> str:
    """Gives the id of the finished upload."""
    earlier = [known for known in connection.pages("uploads/", sha256=file.sha256) if known["size"] == file.size]
    url = max(earlier, key=lambda known: known["offset"])["url"] if earlier else _create(connection, file)
    offset, patience = _offset(connection, url), connection.patience()
    with file.path.open("rb") as source, bytes_bar(f"Sending {file.path.name}", file.size, offset) as reached:
        while offset < file.size:
            source.seek(offset)
            if not (chunk := source.read(min(CHUNK_BYTES, file.size - offset))):
                raise ClientError(f"{file.path}: it changed while it was being sent")
            headers = TUS | {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
            try:
                offset = int(connection.request("PATCH", url, data=chunk, headers=headers).headers["Upload-Offset"])
                patience = connection.patience()
            except ClientError as error:
                if error.status not in (
                    408,
                    409,
                ):  # a stalled or broken request may have got further than is known here
                    raise
                before, offset = offset, _offset(connection, url)
                if offset <= before:
                    patience.pause(error)
            reached(offset)
    return url.rstrip("/").rpartition("/")[2]


def _create(connection: Connection, file: File) -> str:
    facts = {"filename": file.path.name, "sha256": file.sha256}
    metadata = ",".join(f"{key} {b64encode(text.encode(errors='replace')).decode()}" for key, text in facts.items())
    headers = TUS | {"Upload-Length": str(file.size), "Upload-Metadata": metadata}
    return connection.request("POST", "uploads/", headers=headers).headers["Location"]


def _offset(connection: Connection, url: str) -> int:
    return int(connection.request("HEAD", url, headers=TUS).headers["Upload-Offset"])
