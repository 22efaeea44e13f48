"""Which release wrote a site's data. One that stores anything in a new way has a migration, if only an empty one."""

from collections.abc import Iterable
from importlib.metadata import version

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from ml.errors import BadInput

RELEASE = version("trocar")
Migration = tuple[str, str]  # its app, and its name


def applied() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known() -> set[Migration]:
    return set(MigrationLoader(None).disk_migrations)


def unknown(migrations: Iterable[Migration]) -> str | None:
    """The name of one that this release does not have."""
    return min(map(".".join, set(migrations) - known()), default=None)


def refuse_newer() -> None:
    """An older release would misread such data, and could damage it."""
    if migration := unknown(applied()):
        raise BadInput(
            f"This site's data is from a newer release than Trocar {RELEASE}, which lacks its migration {migration}. "
            "Upgrade Trocar, or restore a backup from before the upgrade on an empty site."
        )


def require_current() -> None:
    """For the commands that only look: they neither make a site nor upgrade one, which may still be running."""
    refuse_newer()
    if not (migrations := applied()):
        raise BadInput(
            "There is no site here. Name its data folder with --data, or its database with DATABASE_URL; "
            "`trocar serve` makes a new one."
        )
    if known() - migrations:
        raise BadInput(
            f"This site's data is from an older release than Trocar {RELEASE}. "
            "Run this command with that release, or stop the site and start it with this one, which upgrades the data."
        )
