"""Child processes that never outlive their parent: each ends when its stdin closes, as it does even on kill -9."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

GRACE_S = 20
NEW_WINDOWS_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows ignores `process_group`


def start(module: str, *args: str, environment: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Runs a module in a process group of its own, which Ctrl-C leaves to the parent to stop."""
    command = [sys.executable, "-P", "-m", module, *args]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, env=environment, process_group=0, creationflags=NEW_WINDOWS_GROUP
    )


def stop(child: subprocess.Popen[bytes], grace_s: float = GRACE_S) -> None:
    """Returns once the child, and all that it started, are gone."""
    with suppress(subprocess.TimeoutExpired):
        child.communicate(timeout=grace_s)
    kill_group(child.pid)
    child.wait()


def kill_group(leader: int) -> None:
    with suppress(OSError):  # it is already gone
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        else:
            os.killpg(leader, signal.SIGKILL)


def when_cut(react: Callable[[], object]) -> None:
    """In the child, call `react` when the parent stops it or is gone.

    The pipe is moved off stdin first. On Windows a blocked read holds up every other use of its handle, and
    numpy's DLLs and a new Python process query stdin as they load (numpy#24290, cpython#78961).
    """
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as null:
        os.dup2(null.fileno(), 0)

    def watch() -> None:
        os.read(pipe, 1)
        react()

    threading.Thread(target=watch, daemon=True).start()
