"""A TCP proxy between the browser and a test's own site, which the test can throttle and disconnect."""

import socket
import threading
import time
from contextlib import suppress

CHUNK_BYTES = 2**16


class FlakyProxy:
    def __init__(self, site):
        self._port, self._sockets = site.port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_down = False
        self.allowance = 0  # bytes of uploads that may still pass, slowly; None for all, at once
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_down = True
        while self._sockets:
            _close_socket(self._sockets.pop())

    def close(self):
        self.cut()
        _close_socket(self._listener)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                try:
                    if self.is_down:
                        raise ConnectionError
                    upstream = socket.create_connection(("127.0.0.1", self._port))
                except ConnectionError:
                    _close_socket(client)
                    continue
                self._sockets += [client, upstream]
                for ends in ((client, upstream), (upstream, client)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, target):
        is_upload = False
        with suppress(OSError):
            while chunk := source.recv(CHUNK_BYTES):
                is_upload = is_upload or chunk.startswith(b"PATCH /api/v1/uploads/")
                if is_upload and self.allowance is not None:
                    time.sleep(0.03)
                    while self.allowance is not None and self.allowance <= 0 and target.fileno() >= 0:
                        time.sleep(0.05)
                    if self.allowance and target.fileno() >= 0:
                        self.allowance -= len(chunk)
                target.sendall(chunk)
        _close_socket(source), _close_socket(target)


def _close_socket(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
