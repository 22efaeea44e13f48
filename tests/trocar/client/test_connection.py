"""The client against small servers that misbehave on purpose."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from trocar import Client, ClientError

CONTENT = bytes(range(256)) * 2000
NO_RESPONSE = None


class ScriptedHandler(BaseHTTPRequestHandler):
    """A handler that sends its server's scripted responses in order, each as (status, body, headers)."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers))
        if (answer := self.server.answers.pop(0)) is NO_RESPONSE:
            return
        status, body, headers = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer


@pytest.fixture
def serve():
    servers = []

    def serve(*answers):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler))
        server.answers, server.requests, server.url = list(answers), [], f"http://127.0.0.1:{server.server_port}"
        server.client = Client(server.url, "secret")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    return pauses


def ok(body, **headers):
    return 200, body, headers


def test_retry_after_is_obeyed_up_to_a_limit(serve, pauses):
    site = serve((429, {}, {"Retry-After": 7}), ok({}), (503, {}, {"Retry-After": 40}), ok({}))
    site.client.call("POST", "renders/"), site.client.call("GET", "jobs/")
    assert pauses == [7, 40]
    with pytest.raises(ClientError, match="Slow down") as raised:
        serve((429, {"detail": "Slow down."}, {"Retry-After": 3600})).client.call("GET", "jobs/")
    assert raised.value.status == 429


def test_a_restart_is_waited_for_but_an_unsafe_request_is_never_repeated(serve, pauses):
    site = serve(ok({}), NO_RESPONSE, (502, b"<html>", {}), ok({"back": True}), NO_RESPONSE)
    site.client.call("GET", "jobs/")
    assert site.client.call("GET", "jobs/") == {"back": True}
    with pytest.raises(ClientError, match="does not answer"):
        site.client.models.train("set")
    assert [method for method, *_ in site.requests].count("POST") == 1


def test_a_site_that_has_never_answered_is_not_waited_for(serve, pauses):
    with pytest.raises(ClientError, match="Is the site running"):
        serve(NO_RESPONSE).client.call("GET", "jobs/")
    assert not pauses


def test_the_token_goes_to_the_site_alone(serve, monkeypatch, tmp_path):
    other = serve()
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    site = serve(
        ok({"results": [{"id": "a"}], "next": f"{other.url}/api/v1/jobs/?page=2"}),
        ok({"results": [{"id": "a"}, {"id": "b"}], "next": None}),
        ok(b"file"),
        (302, b"", {"Location": other.url}),
    )
    assert [job["id"] for job in site.client.jobs.all()] == ["a", "b"]
    site.client.download(f"{other.url.removeprefix('http:')}/api/v1/file", tmp_path / "file")
    with pytest.raises(ClientError, match="has moved"):
        site.client.jobs.get("a")
    assert not other.requests and {headers["Authorization"] for *_, headers in site.requests} == {"Token secret"}


@pytest.mark.parametrize(
    "url, token", [("trocar.example.org", "a"), ("http://me:secret@127.0.0.1", "a"), (None, "se\ncret")]
)
def test_a_bad_address_or_token_is_explained_and_not_repeated(url, token):
    with pytest.raises(ClientError) as raised:
        Client(url, token)
    assert "cret" not in str(raised.value)


def test_a_download_resumes_even_in_another_run(serve, tmp_path):
    third = 2**17
    site = serve(
        (200, CONTENT[:third], {"ETag": '"1"', "Content-Length": len(CONTENT)}),
        (206, CONTENT[third : 2 * third], {"ETag": '"1"', "Content-Length": len(CONTENT) - third}),
        (401, {"detail": "Expired."}, {}),
        (206, CONTENT[2 * third :], {"ETag": '"1"'}),
    )
    with pytest.raises(ClientError, match="Expired"):
        site.client.download("file", tmp_path / "file")
    assert not (tmp_path / "file").exists()
    Client(site.url, "renewed").download("file", tmp_path / "file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    asked = [(headers["Range"], headers["If-Range"]) for *_, headers in site.requests]
    assert asked == [(None, None), *((f"bytes={n * third}-", '"1"') for n in (1, 2, 2))]


def test_a_file_that_changed_meanwhile_starts_again(serve, tmp_path):
    site = serve((200, CONTENT[: 2**17], {"ETag": '"1"', "Content-Length": len(CONTENT)}), ok(b"new", ETag='"2"'))
    site.client.download("file", tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_no_file_of_a_job_is_written_outside_its_folder(serve, tmp_path):
    job = {"id": "a", "state": "succeeded", "finished_at": "2026-01-01T00:00:00Z", "files": {"../outside": "file"}}
    with pytest.raises(ClientError, match="would be saved outside"):
        serve(ok(job)).client.jobs.fetch("a", tmp_path / "results")
    assert not list(tmp_path.iterdir())


def test_the_client_imports_nothing_heavy():
    heavy = {"numpy", "django", "cv2", "av", "torch", "pydantic"}
    script = f"import sys; from trocar import Client; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
