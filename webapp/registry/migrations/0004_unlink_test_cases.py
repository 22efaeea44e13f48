from typing import Any
from uuid import UUID

from django.db import migrations


def unlink_test_cases(apps: Any, schema_editor: Any) -> None:
    """Unlink each model from the cases that its run, or an ancestor's, only kept for testing."""
    tested: dict[UUID, set[str]] = {}
    for model in apps.get_model("registry", "ModelVersion").objects.select_related("job").order_by("created_at"):
        params = model.job.params if model.job else {}
        snapshots = [*params.get("datasets", ()), *params.get("earlier", ())]
        aliases = {alias for each in snapshots for alias in each.get("test_cases", ())}
        aliases |= tested.get(model.original_id or model.parent_id, set())
        tested[model.pk] = aliases - {*model.card.get("trained_cases", ()), *model.card.get("validated_cases", ())}
        # A translated set may come from a generator that did learn from the case.
        translated = model.datasets.filter(origin="translated").exclude(cases=None)
        tested[model.pk] -= {alias_of(pk) for pk in translated.values_list("cases", flat=True)}
        model.cases.remove(*(case for case in model.cases.all() if alias_of(case.pk) in tested[model.pk]))


def alias_of(pk: UUID) -> str:
    return f"case-{pk.hex[:12]}"


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0003_deleting_models"),
        ("synthetic", "0003_trace_lineage"),
    ]

    operations = [migrations.RunPython(unlink_test_cases, migrations.RunPython.noop)]
