"""A worker's row, which tells admins that it lives and what it has."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version

from django.db.models.functions import Now

from webapp.jobs.models import Worker


def show(name: str, queues: Sequence[str]) -> None:
    if not Worker.objects.filter(name=name).update(last_seen=Now()):
        facts = {"queues": list(queues), "device": _device(), "version": version("trocar")}
        Worker.objects.create(name=name, started_at=Now(), last_seen=Now(), **facts)


def forget(name: str) -> None:
    Worker.objects.filter(name=name).delete()


@cache
def _device() -> str:
    """As the driver has it, since this process must not load torch. A job's log says what the job used."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        if names := subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout.splitlines():
            return ", ".join(names)[:200]
    return f"CPU, {os.cpu_count()} cores"
