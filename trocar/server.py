"""Runs the web server and one worker, and stops them together."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import deepcopy
from ipaddress import ip_address
from itertools import chain
from pathlib import Path
from typing import Any, cast

import click
import psutil
from django.conf import settings
from filelock import FileLock, Timeout
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from ml.errors import BadInput
from trocar.data_folder import open_site
from trocar.wsgi_adapter import WsgiAdapter
from webapp import chores
from webapp.stores.folder import Folder
from workers import lifeline

LOOK_EVERY_S = 0.2
RESTART_AFTER_S = 2
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # of a server that listens on all


def serve(host: str, port: int, data: Path | None, *, with_worker: bool) -> None:
    address = _free_address(host, port)
    local = ip_address(address).is_loopback
    os.environ["TROCAR_HOSTS"] = ",".join([*own_hosts(host, local), os.environ.get("TROCAR_HOSTS", "")])
    open_site(data)
    multiprocessing.set_start_method("spawn")  # a fork would take the lock and the worker's lifeline with it
    server = Granian(
        "webapp.wsgi",
        address,
        port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
        log_dictconfig=deepcopy(settings.LOGGING),  # which granian adds to
    )
    _stop_with_terminal(server)
    threading.Thread(target=_announce, args=(address, port, _greeting(host, port, local)), daemon=True).start()
    with _only_server():
        _clear_leftovers()
        chores.start(threading.Event())
        with _worker() if with_worker else nullcontext():
            server.serve(target_loader=_load_site, wrap_loader=False)


def own_hosts(host: str, local: bool) -> list[str]:
    """Return the names and addresses by which a server that listens on `host` is reached.

    Other names are refused, or a web page could reach the site by pointing its own name at it (DNS rebinding).
    """
    names = {host}
    if not local:
        names |= {socket.gethostname(), f"{socket.gethostname()}.local", socket.getfqdn()}
    if host in OWN_ADDRESS:
        addresses = chain.from_iterable(psutil.net_if_addrs().values())
        names |= {one.address.partition("%")[0] for one in addresses if one.family in (socket.AF_INET, socket.AF_INET6)}
    return sorted(f"[{name}]" if ":" in name else name for name in names)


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
        Folder().remove(path)
    reset()


@contextmanager
def _worker() -> Iterator[None]:
    stopping = threading.Event()

    def keep_alive() -> None:
        while not stopping.is_set():
            worker = lifeline.start("workers.embedded")
            while worker.poll() is None and not stopping.wait(LOOK_EVERY_S):
                pass
            lifeline.stop(worker)
            stopping.wait(RESTART_AFTER_S)

    keeper = threading.Thread(target=keep_alive)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _stop_with_terminal(server: Any) -> None:
    """Granian takes a closed terminal for a request to reload, and would serve on unseen. `nohup` still holds."""
    if sys.platform != "win32":
        ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        server.on_startup(
            lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN if ignored else server.signal_handler_interrupt)
        )


def _greeting(host: str, port: int, local: bool) -> str:
    from webapp.accounts.services import has_admin, setup_key

    name = socket.gethostname() if host in OWN_ADDRESS else f"[{host}]" if ":" in host else host
    url = settings.PUBLIC_URL or f"http://{name}:{port}"
    lines = [f"Trocar is at {url}/  (Ctrl-C stops it)", f"Its data is in {settings.DATA_DIR}"]
    if not local and not url.startswith("https:"):
        lines.append("Passwords and recordings cross the network unencrypted: put an HTTPS proxy in front.")
    if not has_admin():
        lines += ["", "Open this link to create the first admin:", f"{url}/setup/?key={setup_key()}", ""]
    return "\n".join(lines)


def _announce(address: str, port: int, greeting: str) -> None:
    """Waits until the address that it prints answers."""
    while True:
        with suppress(OSError), socket.create_connection((OWN_ADDRESS.get(address, address), port)):
            break
        time.sleep(LOOK_EVERY_S)
    click.echo(greeting)


def _load_site() -> Any:
    """Runs in the web server's own process, which must not go on holding the port if this one is killed."""

    def end_with_parent() -> None:
        cast(multiprocessing.Process, multiprocessing.parent_process()).join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    from webapp.wsgi import application

    return WsgiAdapter(application, settings.CLIENT_TIMEOUT_S)
