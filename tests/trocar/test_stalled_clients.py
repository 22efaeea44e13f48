"""Clients that stall block nobody else, and are timed out. Real sockets to a real `trocar serve`."""

import socket
from contextlib import ExitStack

import pytest

from tests.trocar.served import TIMEOUT_S, Served, until
from trocar.wsgi_adapter import MAX_WAITING, MAX_WORKING

FORM = "Content-Type: multipart/form-data; boundary=x"
FILE_START = b'--x\r\nContent-Disposition: form-data; name="video"; filename="a.mp4"\r\n\r\n'
LARGE_BYTES = 2**26  # more than the sockets' buffers hold


def run_site(folder, timeout_s):
    site = Served(folder)
    site.add_admin()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TROCAR_CLIENT_TIMEOUT_S", str(timeout_s))
        with site:
            yield site
    assert "Traceback" not in site.log.read_text()


@pytest.fixture(scope="module")
def slow_timeout_site(tmp_path_factory):
    yield from run_site(tmp_path_factory.mktemp("patient"), TIMEOUT_S * 2)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    yield from run_site(tmp_path_factory.mktemp("impatient"), 2)


def start(site, request, *headers, body=b""):
    """Send the start of a request, and return its socket."""
    connection = socket.create_connection(("127.0.0.1", site.port), TIMEOUT_S)
    lines = [f"{request} HTTP/1.1", "Host: 127.0.0.1", f"Authorization: Token {site.token}", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode() + body)
    return connection


def read_all(connection):
    with connection, connection.makefile("rb") as stream:
        return stream.read()


def stalled_form(site):
    return start(site, "POST /api/v1/cases/", FORM, "Content-Length: 500000", body=FILE_START + bytes(100_000))


def stalled_json(site):
    return start(site, "POST /api/v1/tokens/", "Content-Type: application/json", "Content-Length: 99", body=b"{")


def stalled_tus(site):
    upload = site.post("uploads", headers={"Upload-Length": "5000"})["id"]
    headers = ("Content-Type: application/offset+octet-stream", "Upload-Offset: 0", "Content-Length: 5000")
    return start(site, f"PATCH /api/v1/uploads/{upload}/", *headers, body=bytes(1234))


def large_download(site):
    """Return the request for a large file: the default model's zip, replaced by a sparse file."""
    bundle = site.get("models")["results"][0]["bundle"]
    [path] = (site.data / "files" / "models").rglob("*.zip")
    with path.open("rb+") as file:
        file.truncate(LARGE_BYTES)
    return f"GET {bundle.removeprefix(site.url)}", path


def is_open(site, path):
    return any(file.path == str(path) for child in site.process.children() for file in child.open_files())


def test_the_site_answers_beside_more_stalled_clients_than_it_has_threads(slow_timeout_site):
    request, _ = large_download(slow_timeout_site)
    with ExitStack() as sockets:
        oldest = sockets.enter_context(stalled_json(slow_timeout_site))
        for number in range(MAX_WORKING + MAX_WAITING + 1):
            sockets.enter_context(
                (stalled_form, stalled_json, stalled_json, stalled_tus)[number % 4](slow_timeout_site)
            )
            if number % 50 == 0:
                sockets.enter_context(start(slow_timeout_site, request))
        assert slow_timeout_site.http.post(
            f"{slow_timeout_site.url}/api/v1/tokens/", json={"name": "a"}, timeout=TIMEOUT_S
        ).ok
        assert read_all(oldest).startswith(b"HTTP/1.1 408")


def test_a_stalled_body_is_timed_out_and_only_tus_keeps_its_bytes(site):
    cut_form = ("Content-Type: application/x-www-form-urlencoded", "Content-Length: 99")
    connections = [stall(site) for stall in (stalled_form, stalled_json, stalled_tus)]
    connections.append(start(site, "POST /api/v1/teams/", *cut_form, body=b"name=cut"))
    assert [read_all(connection)[:12] for connection in connections] == [b"HTTP/1.1 408"] * 4
    assert site.get("uploads")["results"][0]["offset"] == 1234
    assert site.get("teams")["count"] == 1
    assert not list((site.data / "files" / "incoming").iterdir())


def test_a_stalled_download_is_cut_short(site):
    request, path = large_download(site)
    connection = start(site, request)
    assert connection.recv(12) == b"HTTP/1.1 200"
    until(lambda: not is_open(site, path))
    assert len(read_all(connection)) < LARGE_BYTES
    assert len(read_all(start(site, request, "Connection: close"))) > LARGE_BYTES
