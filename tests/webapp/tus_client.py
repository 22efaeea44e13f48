"""Sends tus requests through a `Script`."""

from base64 import b64encode

SPEAKS = {"Tus-Resumable": "1.0.0"}
BYTES = "application/offset+octet-stream"


def create(script, size, **metadata):
    pairs = ",".join(f"{key} {b64encode(value.encode()).decode()}" for key, value in metadata.items())
    return script.post("/api/v1/uploads/", headers=SPEAKS | {"Upload-Length": str(size), "Upload-Metadata": pairs})


def patch(script, url, offset, content, stream=None):
    """Append `content` to an upload. `stream` replaces the connection, and may deliver fewer bytes."""
    more = {"wsgi.input": stream} if stream else {}
    return script.generic("PATCH", url, content, BYTES, headers=SPEAKS | {"Upload-Offset": str(offset)}, **more)


def offset_of(script, url):
    return int(script.head(url, headers=SPEAKS)["Upload-Offset"])


def uploaded(script, file):
    made = create(script, file.stat().st_size, filename=file.name)
    assert patch(script, made["Location"], 0, file.read_bytes()).status_code == 204
    return made.json()["id"]
