"""Saves a file whole or not at all. What has come of it lies beside it, with its version, for the next try."""

import hashlib
from pathlib import Path

from trocar.client.connection import BROKEN, ClientError, Connection, Unanswered
from trocar.progress import bytes_bar

CHUNK_BYTES = 2**16  # a broken connection loses the one that was being read


def download(connection: Connection, url: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.partial")
    label = target.with_name(f".{target.name}.version")
    source = hashlib.sha256(url.encode()).hexdigest()
    patience = connection.patience()
    while True:
        known, _, etag = label.read_text().partition(" ") if label.exists() else ("", "", "")
        have = draft.stat().st_size if known == source and etag and draft.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-", "If-Range": etag} if have else {})
        try:
            with connection.request("GET", url, headers=headers, stream=True) as answer:
                have = have if answer.status_code == 206 else 0
                size = have + int(answer.headers.get("Content-Length", 0))
                with draft.open("ab" if have else "wb") as file, bytes_bar(target.name, size, have) as reached:
                    label.write_text(f"{source} {answer.headers.get('ETag', '')}")
                    for chunk in answer.iter_content(CHUNK_BYTES):
                        file.write(chunk)
                        reached(file.tell())
                        if "ETag" in answer.headers:  # so what has come will not be needed again
                            patience = connection.patience()
            break
        except BROKEN:
            patience.pause(Unanswered(f"{target.name}: the connection keeps breaking. Try again, and it goes on."))
        except ClientError as error:
            if error.status == 416:  # it had all come
                break
            raise
    draft.replace(target)
    label.unlink()
