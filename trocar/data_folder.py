"""What the commands that work on a site's data folder share."""

import os
from pathlib import Path

import click

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The site's data folder.  [default: $TROCAR_DATA, or the user's own data folder]",
)


def open_site(data: Path | None) -> None:
    """Sets Django up on the folder, for this process and those it starts, and makes or updates the database."""
    import django
    from django.conf import settings
    from django.core.management import call_command
    from django.db import DatabaseError
    from filelock import FileLock

    if data:
        os.environ["TROCAR_DATA"] = str(data.expanduser().resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    try:
        with FileLock(settings.STATE_DIR / "migrate.lock"):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except DatabaseError as error:
        raise click.ClickException(f"the database cannot be opened: {error}") from None
