"""Detects from its migrations which release wrote a site's data. Every format change needs one, even if empty."""

from collections.abc import Iterable
from importlib.metadata import version

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from ml.errors import BadInput

RELEASE = version("trocar")
Migration = tuple[str, str]  # app label and name


def get_applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def get_known_migrations() -> set[Migration]:
    return set(MigrationLoader(None).disk_migrations)


def find_unknown_migration(migrations: Iterable[Migration]) -> str | None:
    """Return the name of a migration that this release does not have, or None."""
    return min(map(".".join, set(migrations) - get_known_migrations()), default=None)


def refuse_newer() -> None:
    """Raise BadInput if a newer release wrote the data, which this release could misread and damage."""
    if migration := find_unknown_migration(get_applied_migrations()):
        raise BadInput(
            f"This site's data is from a newer release than Trocar {RELEASE}, which lacks its migration {migration}. "
            "Upgrade Trocar, or restore a backup from before the upgrade on an empty site."
        )


def require_current() -> None:
    """Raise BadInput unless this release wrote the data. For read-only commands, which never migrate a site."""
    refuse_newer()
    if not (migrations := get_applied_migrations()):
        raise BadInput(
            "There is no site here. Name its data folder with --data, or its database with DATABASE_URL; "
            "`trocar serve` makes a new one."
        )
    if get_known_migrations() - migrations:
        raise BadInput(
            f"This site's data is from an older release than Trocar {RELEASE}. "
            "Run this command with that release, or stop the site and start it with this one, which upgrades the data."
        )
