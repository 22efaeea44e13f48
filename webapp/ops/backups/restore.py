"""Restores a backup on an empty site. Rows are loaded last, in one transaction, so a failed restore can be rerun."""

import tempfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from ml.errors import BadInput
from ml.progress import Progress, sub_progress
from webapp.accounts.models import Team
from webapp.core import storage
from webapp.jobs.models import Worker
from webapp.ops import inventory, releases
from webapp.ops.backups import manifest, rows
from webapp.ops.backups.manifest import FILES, Entry, Manifest


def restore(folder: Path, progress: Progress) -> Manifest:
    """Restore the data in the format of the backup's release. Starting the site then migrates it."""
    backup = manifest.read(folder)
    files = {name: entry for name, entry in backup.contents.items() if name.startswith(f"{FILES}/")}
    _require_empty(set(map(_storage_path, files)))
    sizes = [entry.size for name, entry in files.items() if not storage.exists(_storage_path(name))]
    manifest.require_space(settings.FILES_DIR, max(sizes, default=0) if settings.S3_URL else sum(sizes))
    manifest.verify(backup, folder, sub_progress(progress, 0, 0.3))

    apps = rows.recreate_tables(set(backup.migrations))
    if absent := set(rows.get_tables(apps)) - set(backup.contents):
        raise BadInput(f"{folder}: the backup is damaged: its manifest leaves out {min(absent)}")
    done, total = 0, backup.size or 1
    for name, entry in files.items():
        _restore_file(folder / name, _storage_path(name), entry)
        progress(0.3 + 0.7 * (done := done + entry.size) / total)
    rows.load(apps, folder)
    return backup


def _require_empty(backup_files: set[Path]) -> None:
    """Raise BadInput unless the site is stopped and empty, apart from `backup_files` left by an earlier attempt."""
    releases.refuse_newer()
    if _has_table(Team) and Team.objects.exists():  # all other rows belong to a team
        raise BadInput("This site is not empty, so nothing was restored. Name a new data folder, or a new database.")
    if other := next((file for file in inventory.list_stored_files() if file.path not in backup_files), None):
        raise BadInput(
            f"This site's file store is not empty ({inventory.get_key(other.path)}), so nothing was restored. "
            "Name a new data folder, or a new bucket."
        )
    if _has_table(Worker) and Worker.objects.filter(last_seen__gt=timezone.now() - settings.SILENCE).exists():
        raise BadInput("This site is running. Stop it and its workers, restore, and start them again.")


def _restore_file(source: Path, target: Path, entry: Entry) -> None:
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch, source.open("rb") as file:
        if manifest.save(manifest.iter_chunks(file), copy := Path(scratch, "copy")) != entry:
            raise BadInput(f"{source}: it has changed since it was checked. Its disk may be failing.")
        storage.move_in(copy, target)


def _storage_path(name: str) -> Path:
    return settings.FILES_DIR / name.removeprefix(f"{FILES}/")


def _has_table(model: type[Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()
