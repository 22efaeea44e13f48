"""Puts a backup on an empty site. The rows come last and all at once, so one that broke off can be run again."""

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
    """Leaves the data as the backup's release had it. Opening the site upgrades it."""
    backup = manifest.read(folder)
    files = {name: entry for name, entry in backup.contents.items() if name.startswith(f"{FILES}/")}
    _require_empty(set(map(_target, files)))
    sizes = [entry.size for name, entry in files.items() if not storage.exists(_target(name))]
    manifest.require_room(settings.FILES_DIR, max(sizes, default=0) if settings.S3_URL else sum(sizes))
    manifest.verify(backup, folder, sub_progress(progress, 0, 0.3))

    apps = rows.make_tables(set(backup.migrations))
    if absent := set(rows.tables(apps)) - set(backup.contents):
        raise BadInput(f"{folder}: the backup is damaged: its manifest leaves out {min(absent)}")
    done, total = 0, backup.size or 1
    for name, entry in files.items():
        _put(folder / name, _target(name), entry)
        progress(0.3 + 0.7 * (done := done + entry.size) / total)
    rows.load(apps, folder)
    return backup


def _require_empty(own: set[Path]) -> None:
    """`own` are the backup's files, which an earlier try may have left."""
    releases.refuse_newer()
    if _has_table(Team) and Team.objects.exists():  # all else belongs to a team
        raise BadInput("This site is not empty, so nothing was restored. Name a new data folder, or a new database.")
    if other := next((file for file in inventory.stored() if file.path not in own), None):
        raise BadInput(
            f"This site's file store is not empty ({inventory.key(other.path)}), so nothing was restored. "
            "Name a new data folder, or a new bucket."
        )
    if _has_table(Worker) and Worker.objects.filter(last_seen__gt=timezone.now() - settings.SILENCE).exists():
        raise BadInput("This site is running. Stop it and its workers, restore, and start them again.")


def _put(source: Path, target: Path, entry: Entry) -> None:
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch, source.open("rb") as file:
        if manifest.save(manifest.chunks(file), copy := Path(scratch, "copy")) != entry:
            raise BadInput(f"{source}: it has changed since it was checked. Its disk may be failing.")
        storage.keep(copy, target)


def _target(name: str) -> Path:
    return settings.FILES_DIR / name.removeprefix(f"{FILES}/")


def _has_table(model: type[Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()
