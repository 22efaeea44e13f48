"""Runs the web server and one worker, and stops them together."""

import multiprocessing
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Any, cast

import click
from django.conf import settings
from filelock import FileLock, Timeout
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from ml.errors import BadInput
from trocar.data_folder import open_site
from workers import lifeline

REQUEST_THREADS = 32  # an upload or a playing video holds one
RESTART_AFTER_S = 2


def serve(host: str, port: int, data: Path | None) -> None:
    address = _free_address(host, port)
    local = ip_address(address).is_loopback
    # On loopback only its own names are answered, or a web page could reach it by rebinding a name of its own.
    os.environ.setdefault("TROCAR_HOSTS", host if local else "*")
    open_site(data)
    multiprocessing.set_start_method("spawn")  # a fork would take the lock and the worker's lifeline with it
    server = Granian(
        "webapp.wsgi",
        address,
        port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        blocking_threads=REQUEST_THREADS,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
    )
    server.on_startup(lambda: _announce(host, port, local))
    with _only_server():
        _clear_leftovers()
        with _worker():
            server.serve(target_loader=_load_site, wrap_loader=False)


def _free_address(host: str, port: int) -> str:
    """Granian would share a port with another server, and each would get half of the requests."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[0]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise BadInput(f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


@contextmanager
def _only_server() -> Iterator[None]:
    lock = FileLock(settings.STATE_DIR / "serve.lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"{settings.DATA_DIR}: another `trocar serve` is using this data folder") from None
    try:
        yield
    finally:
        lock.release()


def _clear_leftovers() -> None:
    """Drops half-received uploads and old messages. Jobs that wait are woken from their rows."""
    from webapp.jobs.broker import reset

    for path in settings.FILE_UPLOAD_TEMP_DIR.iterdir():
        path.unlink()
    reset()


@contextmanager
def _worker() -> Iterator[None]:
    stopping = threading.Event()

    def keep_alive() -> None:
        while not stopping.is_set():
            worker = lifeline.start("workers.app")
            while worker.poll() is None and not stopping.wait(RESTART_AFTER_S):
                pass
            lifeline.stop(worker)

    keeper = threading.Thread(target=keep_alive)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _announce(host: str, port: int, local: bool) -> None:
    from webapp.accounts.services import has_admin, setup_key

    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = settings.PUBLIC_URL or f"http://{name}:{port}"
    click.echo(f"Trocar is at {url}/  (Ctrl-C stops it)\nIts data is in {settings.DATA_DIR}")
    if not local and not url.startswith("https:"):
        click.echo("Passwords and recordings cross the network unencrypted: put an HTTPS proxy in front.")
    if not has_admin():
        click.echo(f"\nOpen this link to create the first admin:\n{url}/setup/?key={setup_key()}\n")


def _load_site() -> Any:
    """Runs in the web server's own process, which must not go on holding the port if this one is killed."""

    def end_with_parent() -> None:
        cast(multiprocessing.Process, multiprocessing.parent_process()).join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    from webapp.wsgi import application

    return application
