"""A line between the browser and a test's own site, which the test can hold up and cut."""

import socket
import threading
import time
from contextlib import suppress

PIECE = 2**16


class Line:
    def __init__(self, site):
        self._port, self._sockets = site.port, []
        self._door = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._door.getsockname()[1]}"
        self.is_down = False
        self.allowance = 0  # bytes of uploads that may still pass, slowly; None for all, at once
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_down = True
        while self._sockets:
            _end(self._sockets.pop())

    def close(self):
        self.cut()
        _end(self._door)

    def _accept(self):
        with suppress(OSError):
            while near := self._door.accept()[0]:
                try:
                    if self.is_down:
                        raise ConnectionError
                    far = socket.create_connection(("127.0.0.1", self._port))
                except ConnectionError:
                    _end(near)
                    continue
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        is_upload = False
        with suppress(OSError):
            while piece := source.recv(PIECE):
                is_upload = is_upload or piece.startswith(b"PATCH /api/v1/uploads/")
                if is_upload and self.allowance is not None:
                    time.sleep(0.03)
                    while self.allowance is not None and self.allowance <= 0 and target.fileno() >= 0:
                        time.sleep(0.05)
                    if self.allowance and target.fileno() >= 0:
                        self.allowance -= len(piece)
                target.sendall(piece)
        _end(source), _end(target)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
