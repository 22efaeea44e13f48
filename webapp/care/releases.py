"""Which release wrote a site's data. A release that stores anything in a new way has a migration, if only an empty one."""

from collections.abc import Iterable
from importlib.metadata import version

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from ml.errors import BadInput

RELEASE = version("trocar")
Migration = tuple[str, str]  # its app, and its name


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: Iterable[Migration]) -> list[Migration]:
    return sorted(set(migrations) - set(MigrationLoader(None).disk_migrations))


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def refuse_newer() -> None:
    """An older release would misread such data, and could damage it."""
    if newer := unknown(applied()):
        raise BadInput(
            f"This site's data is from a newer release than Trocar {RELEASE}, which does not know its migration "
            f"{'.'.join(newer[0])}. Upgrade Trocar, or restore a backup from before the upgrade on an empty site."
        )
