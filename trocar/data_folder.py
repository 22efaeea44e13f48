"""What the commands that work on a site's data folder share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The site's data folder.  [default: $TROCAR_DATA, or the user's own data folder]",
)


def load_site(data: Path | None) -> None:
    """Sets Django up on the folder, for this process and those it starts. It touches no database."""
    import django

    if data:
        os.environ["TROCAR_DATA"] = str(data.expanduser().resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()


def open_site(data: Path | None) -> None:
    """Loads the site, and makes or updates its database."""
    from django.core.management import call_command

    load_site(data)
    from webapp.care.releases import refuse_newer

    with database_errors(), _turn_to_migrate():
        refuse_newer()
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def database_errors() -> Iterator[None]:
    from django.db import DatabaseError

    try:
        yield
    except DatabaseError as error:
        raise click.ClickException(f"the database cannot be opened: {error}") from None


@contextmanager
def _turn_to_migrate() -> Iterator[None]:
    """The machines of a cluster start together, and may share nothing but the database."""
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
        connection.close()  # which lifts the lock
