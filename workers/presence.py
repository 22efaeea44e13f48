"""A worker's database row, which shows admins that it is alive, and its queues and device."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from django.db.models.functions import Now

from webapp.jobs.models import Worker


def mark_alive(name: str, queues: Sequence[str]) -> None:
    """Create the worker's row, or update the time when it was last seen."""
    if not Worker.objects.filter(name=name).update(last_seen=Now()):
        fields = {"queues": list(queues), "device": _device_name(), "version": version("trocar")}
        Worker.objects.create(name=name, started_at=Now(), last_seen=Now(), **fields)


def remove(name: str) -> None:
    Worker.objects.filter(name=name).delete()


@cache
def _device_name() -> str:
    """Return the GPUs' names or the CPU count. Asks the driver, because this process must not load torch."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        if names := subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines():
            return ", ".join(names)[:200]
    return f"CPU, {os.cpu_count()} cores"
