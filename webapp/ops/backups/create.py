"""Backs up a running site.

Rows come from one snapshot. A file is stored before its row, so all their files existed at that time. If a file is
deleted before it is copied, a new snapshot is taken, and only new files are copied.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from ml.errors import BadInput
from ml.progress import Progress
from webapp.core import storage
from webapp.core.storage.folder import StoredFile
from webapp.jobs.models import Job, State
from webapp.ops import inventory, releases
from webapp.ops.backups import manifest, rows
from webapp.ops.backups.manifest import FILES, Entry, Manifest

MAX_ROUNDS = 20


def back_up(folder: Path, progress: Progress) -> Manifest:
    releases.require_current()
    if folder.resolve().is_relative_to(settings.FILES_DIR):
        raise BadInput(f"{folder}: a backup cannot be among the files that it copies")
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder}: it is not empty. Name a new folder for each backup.")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        backup = _Backup(folder, progress).run()
        manifest.save([backup.model_dump_json(indent=1).encode()], folder / manifest.NAME)
    except BaseException:
        for part in (manifest.ROWS, FILES):
            shutil.rmtree(folder / part, ignore_errors=True)
        (folder / manifest.NAME).unlink(missing_ok=True)
        raise
    return backup


class _Backup:
    def __init__(self, folder: Path, progress: Progress) -> None:
        self._folder, self._progress = folder, progress
        self._copied: dict[Path, Entry] = {}
        self._listed: set[StoredFile] = set()  # the files' versions when they were copied

    def run(self) -> Manifest:
        missed: set[Path] = set()
        for _ in range(MAX_ROUNDS):
            with rows.snapshot():
                made_at, migrations = timezone.now(), releases.get_applied_migrations()
                needed = set(inventory.list_required())
                unfinished = [job.work_folder for job in Job.objects.exclude(state=State.SUCCEEDED).only("pk")]
                tables = {
                    name: manifest.save(rows.dump(model), self._folder / name)
                    for name, model in rows.get_tables(apps).items()
                }
            self._discard(set(self._copied) - needed)
            self._copy_all(needed)
            missed, missed_before = needed - set(self._copied), missed
            if missed <= missed_before:  # their rows still exist, so these files are lost rather than deleted
                break
        else:
            raise BadInput("The site kept deleting files before they could be copied. Try again when it is quieter.")
        for work in unfinished:
            self._copy_checkpoints(work)
        return Manifest(
            release=releases.RELEASE,
            migrations=sorted(migrations),
            made_at=made_at,
            contents=tables | {_path_in_backup(path): entry for path, entry in sorted(self._copied.items())},
            lost=sorted(map(inventory.get_key, missed)),
        )

    def _copy_all(self, paths: set[Path]) -> None:
        listed = {file for file in inventory.list_stored_files() if file.path in paths}
        new = sorted(file for file in listed if file not in self._listed or file.path not in self._copied)
        manifest.require_space(self._folder, total := sum(file.size for file in new))
        self._listed, done = listed, 0
        for file in new:
            self._copy(file.path)
            self._progress((done := done + file.size) / (total or 1))

    def _copy_checkpoints(self, work: Path) -> None:
        """Copy a job's checkpoints, unless they change meanwhile: a job cannot resume from a mix of two states."""
        before = set(storage.walk(work))
        new = {file.path for file in before} - set(self._copied)
        for path in new:
            self._copy(path)
        if before != set(storage.walk(work)) or not new.issubset(self._copied):
            self._discard(new)

    def _copy(self, path: Path) -> None:
        target = self._folder / _path_in_backup(path)
        self._copied.pop(path, None)
        with suppress(FileNotFoundError), storage.open_file(path) as file:
            self._copied[path] = manifest.save(manifest.iter_chunks(file), target)
        if path not in self._copied:
            target.unlink(missing_ok=True)

    def _discard(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if self._copied.pop(path, None):
                (self._folder / _path_in_backup(path)).unlink()


def _path_in_backup(path: Path) -> str:
    return f"{FILES}/{inventory.get_key(path)}"
