from typing import Any

from django.db import migrations


def trace(apps: Any, schema_editor: Any) -> None:
    """Reads from the jobs that there are which cases each, and all that it made, came from."""
    Case, Job = apps.get_model("cases", "Case"), apps.get_model("jobs", "Job")
    Dataset, Source = apps.get_model("datasets", "Dataset"), apps.get_model("datasets", "Source")
    Model, Generator = apps.get_model("registry", "ModelVersion"), apps.get_model("synthetic", "Generator")
    made_from: dict[str, set[str]] = {}
    for job in Job.objects.filter(case=None, assists=None).order_by("created_at"):
        params, result = job.params, job.result or {}
        read = [used["id"] for key in ("datasets", "earlier", "renders") for used in params.get(key, ())]
        named = {*params.get("cases", ()), *(pk for each in [*read, params.get("generator")] for pk in made_from.get(each, ()))}
        cases = list(Case.objects.filter(pk__in=named))
        Source.objects.bulk_create(Source(job=job, case=case) for case in cases)
        for key, table in {"renders": Dataset, "dataset": Dataset, "generator": Generator, "model": Model}.items():
            for row in table.objects.filter(pk__in=[result[key]] if key in result else []):
                made_from[str(row.pk)] = named
                row.cases.set(cases)
                if table is Dataset:
                    row.origin = row.file_name.removesuffix(".zip")
                else:
                    row.deleted_cases = len(named) - len(cases)
                row.save()


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0003_sharing_and_lineage"),
        ("registry", "0002_sharing_and_lineage"),
        ("synthetic", "0002_sharing_and_lineage"),
    ]

    operations = [migrations.RunPython(trace, migrations.RunPython.noop)]
