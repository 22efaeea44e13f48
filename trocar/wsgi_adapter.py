"""Runs the site's WSGI application behind an ASGI server, so that a client that stalls can be timed out.

Granian has no timeout for a request or response body, and under WSGI nothing can interrupt a thread that waits for one.
The usual ASGI adapters, and Django's own handler, store the whole request body first. That would let anyone fill the
disk before authentication, and would lose what a broken upload had sent.
"""

import asyncio
import io
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication

from django import db

Message = dict[str, Any]

MAX_WORKING = 128  # requests that run at once, each with a database connection
MAX_WAITING = 256  # requests that wait for their client; past this, the longest wait times out early
CHUNK_BYTES = 2**16
TIMEOUT_BODY = b'{"detail": "The request timed out, because the rest of its body did not arrive."}'


class WsgiAdapter:
    """An ASGI application that runs each request on a thread. Requests that wait for a client do not block others."""

    def __init__(self, application: WSGIApplication, timeout_s: float) -> None:
        self.application = application
        self.working = threading.Semaphore(MAX_WORKING)
        self._timeout_s = timeout_s
        self._threads = ThreadPoolExecutor(MAX_WORKING + MAX_WAITING)
        self._waiting: list[asyncio.Timeout] = []  # oldest first

    async def __call__(self, scope: Message, receive: Callable, send: Callable) -> None:
        request = _Request(self, receive, send)
        try:
            await asyncio.get_running_loop().run_in_executor(self._threads, request.respond, scope)
        finally:
            if request.disconnected:
                request.disconnected.cancel()

    async def wait_for_client(self, transfer: Callable[[], Awaitable]) -> Any:
        """Await one read or write. Raises TimeoutError if the client takes too long."""
        async with asyncio.timeout(self._timeout_s) as deadline:
            if len(self._waiting) >= MAX_WAITING and not (oldest := self._waiting.pop(0)).expired():
                oldest.reschedule(0)
            self._waiting.append(deadline)
            try:
                return await transfer()
            finally:
                with suppress(ValueError):
                    self._waiting.remove(deadline)


class _Request(io.RawIOBase):
    """One request, run on a thread of its own. Reading from it gives the request body."""

    def __init__(self, adapter: WsgiAdapter, receive: Callable, send: Callable) -> None:
        self._adapter, self._receive, self._send = adapter, receive, send
        self._loop = asyncio.get_running_loop()
        self._unread, self._has_more, self._timed_out = memoryview(b""), True, False
        self._response_start: Message | None = None  # until it is sent
        self.disconnected: asyncio.Task | None = None

    def respond(self, scope: Message) -> None:
        """Run the WSGI application for this request, and send its response."""
        with self._adapter.working, suppress(TimeoutError, ConnectionError):
            response = self._adapter.application(_build_environ(scope, io.BufferedReader(self)), self._start_response)
            try:
                if self._timed_out:
                    self._start_response("408 Request Timeout", [("Content-Type", "application/json")])
                self._write_all([TIMEOUT_BODY] if self._timed_out else response)
            finally:
                response.close()  # type: ignore[attr-defined]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Read from the request body. A timeout ends it like a disconnect, so an upload keeps what has arrived."""
        while self._has_more and not self._unread:
            try:
                message = self._wait(self._receive)
            except TimeoutError:
                message, self._timed_out = {}, True
            self._unread, self._has_more = memoryview(message.get("body", b"")), message.get("more_body", False)
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def _start_response(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        encoded = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
        self._response_start = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}

    def _write_all(self, chunks: Iterable[bytes]) -> None:
        """Send the response body. Small chunks are joined, since each write is a round trip to the event loop."""
        pending = bytearray()
        for chunk in chunks:
            if len(pending) >= CHUNK_BYTES:
                self._wait(partial(self._write, bytes(pending), more_body=True))
                pending.clear()
            pending += chunk
        self._wait(partial(self._write, bytes(pending), more_body=False))

    async def _write(self, body: bytes, more_body: bool) -> None:
        if self._response_start:
            await self._send(self._response_start)
            self._response_start = None
            if more_body:  # writes to a client that has left are dropped silently
                self.disconnected = asyncio.create_task(self._wait_for_disconnect())
        elif self.disconnected and self.disconnected.done():
            raise ConnectionResetError
        await self._send({"type": "http.response.body", "body": body, "more_body": more_body})

    async def _wait_for_disconnect(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    def _wait(self, transfer: Callable[[], Awaitable]) -> Any:
        """Block on a read or write, and meanwhile release the concurrency slot and the database connection."""
        if not db.connection.in_atomic_block:
            db.connection.close()
        self._adapter.working.release()
        try:
            return asyncio.run_coroutine_threadsafe(self._adapter.wait_for_client(transfer), self._loop).result()
        finally:
            self._adapter.working.acquire()


def _build_environ(scope: Message, body: io.BufferedReader) -> dict[str, Any]:
    """Build the WSGI environ from an ASGI scope."""
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": body,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        if b"_" in name:  # X_Forwarded_For could be mistaken for the header that a proxy sets
            continue
        key = name.decode("latin-1").upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        environ[key] = f"{environ[key]},{value.decode('latin-1')}" if key in environ else value.decode("latin-1")
    return environ
