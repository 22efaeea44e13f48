"""Dumps and loads tables as JSON lines. Django's fixtures round times, and load only in the same release."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model
from django.utils.encoding import is_protected_type

from webapp.ops import releases
from webapp.ops.backups.manifest import ROWS

EXCLUDED_MODELS = {"sessions.Session", "jobs.Worker", "tus.Upload"}  # meaningless on another site
BATCH_SIZE = 500


def get_tables(apps: Apps) -> dict[str, type[Model]]:
    """Return the models to back up, by file name."""
    models = apps.get_models(include_auto_created=True)
    return {
        f"{ROWS}/{model._meta.db_table}.jsonl": model for model in models if model._meta.label not in EXCLUDED_MODELS
    }


@contextmanager
def snapshot() -> Iterator[None]:
    """Make all reads in the block see one database snapshot. On SQLite, `atomic` would block every writer."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(model: type[Model]) -> Iterator[bytes]:
    """Yield each row of the model's table as a line of JSON."""
    fields = model._meta.concrete_fields
    for row in model._base_manager.order_by("pk").iterator():
        yield (
            json.dumps({field.attname: _serialize_value(field, row) for field in fields}, default=str).encode() + b"\n"
        )


def recreate_tables(migrations: set[releases.Migration]) -> Apps:
    """Replace an empty site's tables with the tables that `migrations` create, and return their models."""
    present = MigrationExecutor(connection).loader.project_state(list(releases.get_applied_migrations())).apps
    with connection.schema_editor() as editor:
        for model in present.get_models(include_auto_created=True):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(model._meta.db_table)})
        if (recorder := MigrationRecorder(connection)).has_table():
            recorder.flush()
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return executor.migrate([], [step for step in plan if (step[0].app_label, step[0].name) in migrations]).apps


@transaction.atomic
def load(apps: Apps, folder: Path) -> None:
    """Replace the rows of all tables with those in a backup folder."""
    models = list(get_tables(apps).values())
    table_names = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    connection.ops.execute_sql_flush(
        connection.ops.sql_flush(no_style(), table_names)
    )  # a migration may have added rows
    for name, model in get_tables(apps).items():
        fields = model._meta.concrete_fields
        for field in fields:  # a historical model's fields, so the real model is not affected
            vars(field).update(auto_now=False, auto_now_add=False)
        with (folder / name).open("rb") as lines:
            while batch := [json.loads(line) for line in islice(lines, BATCH_SIZE)]:
                model._base_manager.bulk_create(
                    model(**{field.attname: field.to_python(row[field.attname]) for field in fields}) for row in batch
                )
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _serialize_value(field: Field, row: Model) -> Any:
    value = field.value_from_object(row)
    return value if is_protected_type(value) else field.value_to_string(row)
