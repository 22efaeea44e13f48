"""The checks that need no database."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from django.conf import settings
from django.core import checks
from django.template.defaultfilters import filesizeformat

from ml.segment.bundle import Bundle, open_bundle
from ml.segment.engine import Engine, Segmenter
from ml.segment.selection import GPU_REQUIREMENTS, find_gpu
from webapp.celery import app as celery
from webapp.jobs.models import QUEUES
from webapp.ops.doctor import Finding
from webapp.ops.releases import RELEASE
from webapp.tus.room import SPARE_BYTES

ROOM_FOR_A_CASE = 20 * 2**30


def configuration() -> Iterator[Finding]:
    public = urlsplit(settings.PUBLIC_URL)
    yield Finding("ok", f"Trocar {RELEASE}, with its data in {settings.DATA_DIR}.")
    if settings.DEBUG:
        yield Finding("fault", "Error pages show the site's insides, patients' names too.", "Unset TROCAR_DEBUG.")
    if settings.PUBLIC_URL and public.scheme != "https" and public.hostname not in ("localhost", "127.0.0.1", "::1"):
        mend = "Put an HTTPS proxy in front, and give its address in TROCAR_URL."
        yield Finding("warning", "Passwords and recordings cross the network unencrypted.", mend)
    if public.scheme == "https" and not settings.TRUSTED_PROXIES:
        mend = "Give the proxy's address in TROCAR_PROXIES, and have it append to X-Forwarded-For."
        yield Finding("warning", "The audit log and the lockout see the proxy's address, not the user's.", mend)
    if sys.platform != "win32" and settings.DATA_DIR.stat().st_mode & 0o001:
        for folder in (settings.STATE_DIR, settings.FILES_DIR):
            if folder.stat().st_mode & 0o007:
                yield Finding("fault", f"Every user of this machine can enter {folder}.", f"Run: chmod o= {folder}")
    for message in checks.run_checks(include_deployment_checks=public.scheme == "https"):
        if message.is_serious(checks.WARNING) and not message.is_silenced():
            mend = message.hint or f"Look up Django's check {message.id}."
            yield Finding("fault" if message.is_serious() else "warning", str(message.msg), mend)


def disk() -> Iterator[Finding]:
    folders = (Path(tempfile.gettempdir()), settings.STATE_DIR, settings.FILES_DIR)
    for folder in folders:
        if not os.access(folder, os.W_OK):
            yield Finding("fault", f"{folder} cannot be written.", "Run Trocar as its owner, on a writable disk.")
    for folder in {folder.stat().st_dev: folder for folder in folders}.values():
        free = shutil.disk_usage(folder).free
        text = f"{filesizeformat(free)} are free for {folder}"
        mend = "Delete old cases, or move the folder to a larger disk."
        if free < SPARE_BYTES:
            yield Finding("fault", f"Only {text}, so uploads and jobs fail.", mend)
        elif free < ROOM_FOR_A_CASE and folder == settings.FILES_DIR:
            yield Finding("warning", f"Only {text}, which one long case can fill.", mend)
        else:
            yield Finding("ok", f"{text}.")


def broker() -> Iterator[Finding]:
    embedded = settings.CELERY_BROKER_URL.startswith("sqla")
    name = "The embedded broker" if embedded else "Redis"
    if embedded and not os.access(settings.STATE_DIR, os.W_OK):
        yield Finding("warning", "Not checked.", "The embedded broker needs a writable data folder.")
        return
    try:
        with celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            connection.default_channel.queue_declare(QUEUES[0])
    except Exception as error:  # each transport has errors of its own, whose text may hold a password
        mend = (
            f"Stop the site, delete {settings.STATE_DIR / 'broker.sqlite3'}, which holds no job, and start it again."
            if embedded
            else "Start Redis, and check REDIS_URL. No job is lost meanwhile."
        )
        yield Finding("fault", f"{name} does not answer ({type(error).__name__}).", mend)
    else:
        yield Finding("ok", f"{name} answers.")


def device() -> Iterator[Finding]:
    """Of this machine. Each worker's own is among the workers' findings."""
    gpu = find_gpu()
    if shutil.which("nvidia-smi") and not gpu:
        mend = f"Trocar needs {GPU_REQUIREMENTS}. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, and torch's CUDA build."
        yield Finding("warning", "An NVIDIA driver is installed, but torch finds no GPU.", mend)
    where = "the GPU" if gpu else "the CPU"
    try:
        size = (bundle := open_bundle()).card.input
        black = np.zeros((1, size.height, size.width, 3), np.uint8)
        _engine(bundle, gpu).predict(black, None, (size.width, size.height))
    except Exception as error:  # of torch, CUDA or ONNX Runtime
        mend = "Update the NVIDIA driver, or free the GPU's memory." if gpu else "Install Trocar again."
        yield Finding("fault", f"The shipped model does not run on {where}: {error}", mend)
    else:
        yield Finding("ok", f"The shipped model runs on {where}.")


def _engine(bundle: Bundle, gpu: str | None) -> Engine:
    """Like `open_engine`, but without its fallback to the CPU, which would hide a full GPU."""
    if not gpu:
        return Segmenter(bundle)
    from ml.segment.gpu_engine import DeviceSegmenter

    return DeviceSegmenter(bundle, gpu)
