"""The checks of `trocar doctor`. They change nothing, and each problem that they find comes with a remedy."""

import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

import numpy as np
from django import db
from django.conf import settings
from django.core import checks
from django.template.defaultfilters import filesizeformat
from django.utils.timesince import timesince

from ml.errors import BadInput
from ml.segment.bundle import open_bundle
from ml.segment.engine import Engine, Segmenter
from ml.segment.selection import GPU_REQUIREMENTS, find_gpu
from webapp.celery import app as celery
from webapp.core import storage
from webapp.core.storage import StorageError
from webapp.jobs.models import QUEUES, Job, Worker
from webapp.jobs.services import get_queue_stats
from webapp.ops import inventory, releases
from webapp.tus.disk_space import MIN_FREE_BYTES

LOW_DISK_BYTES = 20 * 2**30
SETTLE_S = 2  # a running site stores a file a moment before its row, and removes it a moment after
MAX_LISTED = 20


class Finding(NamedTuple):
    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""


def run_checks() -> Iterator[tuple[str, list[Finding]]]:
    """Run all checks, and yield each subject with its findings."""
    yield "Settings", list(check_settings())
    yield "Disk", list(check_disk())
    yield "Device", list(check_device())
    yield "Broker", list(check_broker())
    yield "Database", (database := list(check_database()))
    readable = all(finding.level == "ok" for finding in database)
    for subject, check in (("Workers", check_workers), ("Files", check_files)):
        yield subject, list(check()) if readable else [Finding("warning", "Not checked.", "Fix the database first.")]


def check_settings() -> Iterator[Finding]:
    public = urlsplit(settings.PUBLIC_URL)
    yield Finding("ok", f"Trocar {releases.RELEASE}, with its data in {settings.DATA_DIR}.")
    if settings.DEBUG:
        yield Finding("fault", "Error pages show internal data, including patients' names.", "Unset TROCAR_DEBUG.")
    if settings.PUBLIC_URL and public.scheme != "https" and public.hostname not in ("localhost", "127.0.0.1", "::1"):
        remedy = "Put an HTTPS proxy in front, and give its address in TROCAR_URL."
        yield Finding("warning", "Passwords and recordings cross the network unencrypted.", remedy)
    if public.scheme == "https" and not settings.TRUSTED_PROXIES:
        remedy = "Give the proxy's address in TROCAR_PROXIES, and have it append to X-Forwarded-For."
        yield Finding("warning", "The audit log and the lockout see the proxy's address, not the user's.", remedy)
    if sys.platform != "win32" and settings.DATA_DIR.stat().st_mode & 0o001:
        for folder in (settings.STATE_DIR, settings.FILES_DIR):
            if folder.stat().st_mode & 0o007:
                yield Finding("fault", f"Every user of this machine can enter {folder}.", f"Run: chmod o= {folder}")
    for message in checks.run_checks(include_deployment_checks=public.scheme == "https"):
        if message.is_serious(checks.WARNING) and not message.is_silenced():
            remedy = message.hint or f"Look up Django's check {message.id}."
            yield Finding("fault" if message.is_serious() else "warning", str(message.msg), remedy)


def check_disk() -> Iterator[Finding]:
    folders = (Path(tempfile.gettempdir()), settings.STATE_DIR, settings.FILES_DIR)
    for folder in folders:
        if not os.access(folder, os.W_OK):
            yield Finding("fault", f"{folder} cannot be written.", "Run Trocar as its owner, on a writable disk.")
    for folder in {folder.stat().st_dev: folder for folder in folders}.values():
        free = shutil.disk_usage(folder).free
        text = f"{filesizeformat(free)} are free for {folder}"
        remedy = "Delete old cases, or move the folder to a larger disk."
        if free < MIN_FREE_BYTES:
            yield Finding("fault", f"Only {text}, so uploads and jobs fail.", remedy)
        elif free < LOW_DISK_BYTES and folder == settings.FILES_DIR:
            yield Finding("warning", f"Only {text}, which one long case can fill.", remedy)
        else:
            yield Finding("ok", f"{text}.")


def check_broker() -> Iterator[Finding]:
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
        remedy = (
            f"Stop the site, delete {settings.STATE_DIR / 'broker.sqlite3'}, which holds no job, and start it again."
            if embedded
            else "Start Redis, and check REDIS_URL. No job is lost meanwhile."
        )
        yield Finding("fault", f"{name} does not answer ({type(error).__name__}).", remedy)
    else:
        yield Finding("ok", f"{name} answers.")


def check_device() -> Iterator[Finding]:
    """Check that the shipped model runs on this machine. `check_workers` reports the workers' devices."""
    gpu = find_gpu()
    if shutil.which("nvidia-smi") and not gpu:
        remedy = f"Trocar needs {GPU_REQUIREMENTS}. Check `nvidia-smi`, CUDA_VISIBLE_DEVICES and torch's CUDA build."
        yield Finding("warning", "An NVIDIA driver is installed, but torch finds no GPU.", remedy)
    where = "the GPU" if gpu else "the CPU"
    try:
        size = (bundle := open_bundle()).card.input
        black = np.zeros((1, size.height, size.width, 3), np.uint8)
        engine: Engine
        if gpu:  # `open_engine` is not used, because its fallback to the CPU would hide a full GPU
            from ml.segment.gpu_engine import DeviceSegmenter

            engine = DeviceSegmenter(bundle, gpu)
        else:
            engine = Segmenter(bundle)
        engine.predict(black, None, (size.width, size.height))
    except Exception as error:  # from torch, CUDA or ONNX Runtime
        remedy = "Update the NVIDIA driver, or free the GPU's memory." if gpu else "Install Trocar again."
        yield Finding("fault", f"The shipped model does not run on {where}: {error}", remedy)
    else:
        yield Finding("ok", f"The shipped model runs on {where}.")


def check_database() -> Iterator[Finding]:
    name, embedded = db.connection.display_name, db.connection.vendor == "sqlite"
    try:
        releases.require_current()
        if embedded:  # PostgreSQL checks its own storage
            with db.connection.cursor() as cursor:
                cursor.execute("PRAGMA quick_check(1)")
                if (verdict := cursor.fetchone()[0]) != "ok":
                    raise db.DatabaseError(verdict)
            db.connection.check_constraints()
    except BadInput as error:
        text, _, remedy = str(error).partition(". ")
        yield Finding("fault", f"{text}.", remedy)
    except db.Error as error:
        remedy = (
            "If its disk works, the file is damaged. Restore the latest backup on an empty site with `trocar restore`."
        )
        text = f"{name} cannot be read: {' '.join(str(error).split())}"
        yield Finding("fault", text, remedy if embedded else "Start PostgreSQL, and check DATABASE_URL.")
    else:
        yield Finding("ok", f"{name} answers, and its tables are those of this release.")


def check_workers() -> Iterator[Finding]:
    workers = list(Worker.objects.all())
    for worker in workers:
        if not worker.is_alive:
            text = f"{worker.name} has been silent for {timesince(worker.last_seen)}."
            yield Finding("warning", text, "Read its log, and start it again. Others take over its jobs.")
        elif worker.version != releases.RELEASE:
            text = f"{worker.name} runs Trocar {worker.version}, and this is {releases.RELEASE}."
            yield Finding("fault", text, "Give the site and all workers the same release, and start them again.")
        else:
            yield Finding("ok", f"{worker.name} serves {', '.join(worker.queues)} on {worker.device}.")
    if not any(worker.is_alive for worker in workers):
        yield Finding("warning", "No worker is running, so no job starts.", "Start `trocar serve`, or `trocar worker`.")
        return
    for queue in get_queue_stats(Job.objects.all()):
        if not queue.workers:
            text = f"No worker serves the queue {queue.name}, which has {queue.queued} waiting."
            yield Finding("fault", text, f"Start one: trocar worker --queue {queue.name}")


class _FileComparison(NamedTuple):
    sizes: dict[Path, int]
    broken: dict[Path, inventory.RequiredFile]
    orphans: set[Path]


def check_files() -> Iterator[Finding]:
    """Check that files can be stored, that every row has its files, and that every file has a row."""
    try:
        storage.write(probe := settings.FILE_UPLOAD_TEMP_DIR / f"doctor-{uuid4()}", b"probe")
        storage.remove(probe)
    except OSError as error:
        remedy = "Check the TROCAR_S3_ settings, and that the bucket exists." if settings.S3_URL else "Check the disk."
        yield Finding("fault", f"Files cannot be stored: {error.strerror or error}", remedy)
        if isinstance(error, StorageError):  # a read-only or full disk can still be compared
            return
    comparison = _compare_storage_with_database()
    if comparison.broken or comparison.orphans:
        time.sleep(SETTLE_S)
        first, comparison = comparison, _compare_storage_with_database()
        broken = {path: need for path, need in comparison.broken.items() if path in first.broken}
        comparison = comparison._replace(broken=broken, orphans=comparison.orphans & first.orphans)
    yield from _report_broken_files(comparison)
    yield from _report_orphan_files(comparison)
    if not comparison.broken and not comparison.orphans:
        size = filesizeformat(sum(comparison.sizes.values()))
        yield Finding(
            "ok", f"{len(comparison.sizes):,} files, {size}: every row has its files, and every file its row."
        )


def _compare_storage_with_database() -> _FileComparison:
    sizes = {file.path: file.size for file in inventory.list_stored_files()}
    needs, folders = inventory.list_required(), inventory.list_owned_folders() | storage.list_pending_paths()
    broken = {path: need for path, need in needs.items() if path not in sizes or need.size not in (None, sizes[path])}
    orphans = {path for path in sizes.keys() - needs.keys() if folders.isdisjoint([path, *path.parents])}
    return _FileComparison(sizes, broken, orphans)


def _report_broken_files(comparison: _FileComparison) -> Iterator[Finding]:
    owners = defaultdict(list)
    for path, need in sorted(comparison.broken.items()):
        problem = (
            f"has {comparison.sizes[path]:,} bytes, not {need.size:,}" if path in comparison.sizes else "is missing"
        )
        owners[need.owner].append(f"{inventory.get_key(path)} {problem}")
    remedy = f"Copy it from the `files` folder of a backup into {settings.S3_URL or settings.FILES_DIR}."
    for owner, problems in list(owners.items())[:MAX_LISTED]:
        more = f", and {len(problems) - 1} more of its files are wrong" if problems[1:] else ""
        otherwise = "run the job again" if owner.startswith("job") else "delete it and upload it again"
        yield Finding("fault", f"The {owner}: {problems[0]}{more}.", f"{remedy} With no backup, {otherwise}.")
    if (rest := len(owners) - MAX_LISTED) > 0:
        remedy = "With so many, check first that the right disk is mounted, or the right bucket named."
        yield Finding("fault", f"{rest:,} more rows lack files.", remedy)


def _report_orphan_files(comparison: _FileComparison) -> Iterator[Finding]:
    folders: dict[str, int] = defaultdict(int)
    for path in sorted(comparison.orphans):
        area, *rest = inventory.get_key(path).split("/")
        folders["/".join([area, *rest[: 2 if area == "models" else 1]])] += comparison.sizes[path]
    remedy = "Check that this is the right database. If so, delete it: it may hold patient data, and no page shows it."
    for folder, size in list(folders.items())[:MAX_LISTED]:
        yield Finding("warning", f"No row owns {folder} ({filesizeformat(size)}).", remedy)
    if (more := len(folders) - MAX_LISTED) > 0:
        yield Finding("warning", f"No row owns {more:,} more folders.", "Run this again once those above are gone.")
