"""Runs the web server and one worker, and stops them together."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from ipaddress import ip_address
from itertools import chain
from pathlib import Path
from typing import Any, cast

import click
import psutil
from celery import beat
from django.conf import settings
from django.utils.module_loading import autodiscover_modules
from filelock import FileLock, Timeout
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from ml.errors import BadInput
from trocar.data_folder import open_site
from trocar.wsgi_adapter import WsgiAdapter
from webapp.core.storage.folder import Folder
from workers import processes

POLL_INTERVAL_S = 0.2
RESTART_DELAY_S = 2
LOOPBACK_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # for a server that listens on every address


def serve(host: str, port: int, data: Path | None, *, with_worker: bool) -> None:
    address = _check_port(host, port)
    local = ip_address(address).is_loopback
    os.environ["TROCAR_HOSTS"] = ",".join([*allowed_hosts(host, local), os.environ.get("TROCAR_HOSTS", "")])
    open_site(data)
    multiprocessing.set_start_method("spawn")  # a fork would inherit the lock and the pipe to the worker
    server = Granian(
        "webapp.wsgi",
        address,
        port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
        log_dictconfig=deepcopy(settings.LOGGING),  # Granian modifies it
    )
    _stop_on_hangup(server)
    threading.Thread(target=_greet_when_ready, args=(address, port, _greeting(host, port, local)), daemon=True).start()
    with _lock_data_folder():
        _clean_up_last_run()
        with _run_worker() if with_worker else _run_periodic_tasks():
            server.serve(target_loader=_load_site, wrap_loader=False)


def allowed_hosts(host: str, local: bool) -> list[str]:
    """Return the names and addresses by which a server that listens on `host` is reached.

    Other names are refused, or a web page could reach the site by pointing its own name at it (DNS rebinding).
    """
    names = {host}
    if not local:
        names |= {socket.gethostname(), f"{socket.gethostname()}.local", socket.getfqdn()}
    if host in LOOPBACK_ADDRESSES:
        addresses = chain.from_iterable(psutil.net_if_addrs().values())
        names |= {one.address.partition("%")[0] for one in addresses if one.family in (socket.AF_INET, socket.AF_INET6)}
    return sorted(f"[{name}]" if ":" in name else name for name in names)


def _check_port(host: str, port: int) -> str:
    """Return the address of `host` if the port is free. Granian would silently share a port with another server."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[0]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such host"
        raise BadInput(f"cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


@contextmanager
def _lock_data_folder() -> Iterator[None]:
    """Hold the lock that allows only one `trocar serve` for each data folder."""
    lock = FileLock(settings.STATE_DIR / "serve.lock", timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"{settings.DATA_DIR}: another `trocar serve` is using this data folder") from None
    try:
        yield
    finally:
        lock.release()


def _clean_up_last_run() -> None:
    """Delete half-received uploads and old broker messages."""
    from webapp.jobs.tasks import purge_queues

    for path in settings.FILE_UPLOAD_TEMP_DIR.iterdir():
        Folder().remove(path)
    purge_queues()


@contextmanager
def _run_periodic_tasks() -> Iterator[None]:
    """Run the apps' periodic tasks in a thread, because a site with no worker still has local files to look after."""
    from webapp.celery import LocalScheduler, app

    # Not on the new thread: cv2 changes sys.path while it is imported, and a process spawned just then would keep that.
    autodiscover_modules("tasks")
    (scheduler := beat.EmbeddedService(app, thread=True, scheduler_cls=LocalScheduler)).start()
    try:
        yield
    finally:
        scheduler.service.stop()


@contextmanager
def _run_worker() -> Iterator[None]:
    """Run a worker process during the block, and restart it if it dies."""
    stopping = threading.Event()

    def keep_alive() -> None:
        while not stopping.is_set():
            worker = processes.start("workers.embedded")
            while worker.poll() is None and not stopping.wait(POLL_INTERVAL_S):
                pass
            processes.stop(worker)
            stopping.wait(RESTART_DELAY_S)

    monitor = threading.Thread(target=keep_alive)
    monitor.start()
    try:
        yield
    finally:
        stopping.set()
        monitor.join()


def _stop_on_hangup(server: Any) -> None:
    """Stop on SIGHUP, except under `nohup`. Granian would reload instead, and outlive a closed terminal."""
    if sys.platform != "win32":
        ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        server.on_startup(
            lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN if ignored else server.signal_handler_interrupt)
        )


def _greeting(host: str, port: int, local: bool) -> str:
    """Return the text that shows the site's address and, if there is no admin yet, the link that creates one."""
    from webapp.accounts.services import has_admin, make_setup_key

    name = socket.gethostname() if host in LOOPBACK_ADDRESSES else f"[{host}]" if ":" in host else host
    url = settings.PUBLIC_URL or f"http://{name}:{port}"
    lines = [f"Trocar is at {url}/  (Ctrl-C stops it)", f"Its data is in {settings.DATA_DIR}"]
    if not local and not url.startswith("https:"):
        lines.append("Passwords and recordings cross the network unencrypted: put an HTTPS proxy in front.")
    if not has_admin():
        lines += ["", "Open this link to create the first admin:", f"{url}/setup/?key={make_setup_key()}", ""]
    return "\n".join(lines)


def _greet_when_ready(address: str, port: int, greeting: str) -> None:
    """Print the greeting once the server accepts connections."""
    while True:
        with suppress(OSError), socket.create_connection((LOOPBACK_ADDRESSES.get(address, address), port)):
            break
        time.sleep(POLL_INTERVAL_S)
    click.echo(greeting)


def _load_site() -> Any:
    """Return the application, in Granian's process. That process exits with its parent, so that the port is freed."""

    def exit_with_parent() -> None:
        cast(multiprocessing.Process, multiprocessing.parent_process()).join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    from webapp.wsgi import application

    return WsgiAdapter(application, settings.CLIENT_TIMEOUT_S)
