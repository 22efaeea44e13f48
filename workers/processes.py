"""Child processes that never outlive their parent: each ends when its stdin closes, which even kill -9 causes."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

STOP_TIMEOUT_S = 20
NEW_WINDOWS_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows ignores `process_group`


def start(module: str, *args: str, environment: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Run a module in a new process group, so that Ctrl-C reaches only the parent."""
    command = [sys.executable, "-P", "-m", module, *args]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, env=environment, process_group=0, creationflags=NEW_WINDOWS_GROUP
    )


def stop(child: subprocess.Popen[bytes], timeout_s: float = STOP_TIMEOUT_S) -> None:
    """Close the child's stdin, wait up to `timeout_s`, then kill the child and all its descendants."""
    with suppress(subprocess.TimeoutExpired):
        child.communicate(timeout=timeout_s)
    kill_group(child.pid)
    child.wait()


def kill_group(leader: int) -> None:
    """Kill a process that `start` created, with all its descendants."""
    with suppress(OSError):  # it is already gone
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


def on_parent_exit(callback: Callable[[], object]) -> None:
    """Call `callback` in the child when its parent stops it or dies.

    The pipe is moved off stdin first. On Windows a blocked read holds up every other use of its handle, and
    numpy's DLLs and a new Python process query stdin as they load (numpy#24290, cpython#78961).
    """
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as null:
        os.dup2(null.fileno(), 0)

    def watch() -> None:
        os.read(pipe, 1)
        callback()

    threading.Thread(target=watch, daemon=True).start()
