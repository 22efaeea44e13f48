"""The --data option, and Django setup for commands that work on a site's data folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import click

MAX_COPY_ATTEMPTS = 10

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The site's data folder.  [default: $TROCAR_DATA, or the user's own data folder]",
)


def setup_django(data: Path | None) -> None:
    """Set up Django on the data folder, for this process and its children, without opening the database."""
    import django

    if data:
        os.environ["TROCAR_DATA"] = str(data.expanduser().resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()


def open_site(data: Path | None) -> None:
    """Set up Django on the data folder, and create or migrate the database."""
    from django.core.management import call_command

    setup_django(data)
    from webapp.ops import reserve
    from webapp.ops.releases import refuse_newer

    reserve.release(keep=1)
    with database_errors(), _migration_lock():
        refuse_newer()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def readable_database() -> Iterator[None]:
    """Make the database readable in the block, for a command that changes nothing.

    SQLite in WAL mode creates files beside the database even to read it. Where it cannot, a copy is read instead.
    """
    from django.conf import settings
    from django.db import connection

    from webapp.ops import reserve

    is_writable = os.access(settings.STATE_DIR, os.W_OK) and not reserve.is_disk_full()
    with database_errors():
        if connection.vendor != "sqlite" or is_writable:
            yield
            return
        with tempfile.TemporaryDirectory(prefix="trocar-") as folder, closing(connection):
            connection.settings_dict["NAME"] = _copy_database(Path(connection.settings_dict["NAME"]), Path(folder))
            yield


def _copy_database(database: Path, folder: Path) -> Path:
    """Copy an SQLite file with its write-ahead log. A site may be writing to both through another mount."""

    def stat_files() -> dict[Path, tuple[int, int]]:
        files = (database, database.with_name(f"{database.name}-wal"))
        return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()}

    for attempt in range(MAX_COPY_ATTEMPTS):
        (target := folder / str(attempt)).mkdir()
        with suppress(FileNotFoundError):  # the log is removed when the last connection closes
            before = stat_files()
            for file in before:
                shutil.copyfile(file, target / file.name)
            if stat_files() == before:
                return target / database.name
        shutil.rmtree(target)
    raise click.ClickException(f"{database} keeps changing. Run this where its folder is writable, or stop the site.")


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn a database error in the block into a command-line error message."""
    from django.db import DatabaseError

    try:
        yield
    except DatabaseError as error:
        raise click.ClickException(f"the database cannot be opened: {error}") from None


@contextmanager
def _migration_lock() -> Iterator[None]:
    """Let one process migrate at a time. A cluster's machines start together, and may share only the database."""
    from django.conf import settings
    from django.db import connection
    from filelock import FileLock

    if connection.vendor != "postgresql":
        with FileLock(settings.STATE_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('trocar migrates'))")
    try:
        yield
    finally:
        connection.close()  # releases the lock
