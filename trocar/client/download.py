"""Resumable downloads."""

import hashlib
from pathlib import Path

from trocar.client.connection import NETWORK_ERRORS, ClientError, Connection, NoResponseError
from trocar.progress import bytes_bar

CHUNK_BYTES = 2**16  # a broken connection loses at most one chunk


def download(connection: Connection, url: str, target: Path) -> None:
    """Download `url` to `target` atomically. A partial file and its ETag are kept beside `target`, for resuming."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    version_file = target.with_name(f".{target.name}.version")
    url_hash = hashlib.sha256(url.encode()).hexdigest()
    backoff = connection.backoff()
    while True:
        saved_hash, _, etag = version_file.read_text().partition(" ") if version_file.exists() else ("", "", "")
        offset = partial.stat().st_size if saved_hash == url_hash and etag and partial.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-", "If-Range": etag} if offset else {})
        try:
            with connection.request("GET", url, headers=headers, stream=True) as response:
                offset = offset if response.status_code == 206 else 0
                size = offset + int(response.headers.get("Content-Length", 0))
                with partial.open("ab" if offset else "wb") as file, bytes_bar(target.name, size, offset) as progress:
                    version_file.write_text(f"{url_hash} {response.headers.get('ETag', '')}")
                    for chunk in response.iter_content(CHUNK_BYTES):
                        file.write(chunk)
                        progress(file.tell())
                        if "ETag" in response.headers:  # it can resume, so this counts as progress
                            backoff = connection.backoff()
            break
        except NETWORK_ERRORS:
            backoff.wait(NoResponseError(f"{target.name}: the connection keeps breaking. Try again to resume."))
        except ClientError as error:
            if error.status == 416:  # the partial file is already complete
                break
            raise
    partial.replace(target)
    version_file.unlink()
