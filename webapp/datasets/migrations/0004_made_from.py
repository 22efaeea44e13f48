from typing import Any

from django.db import migrations, models


def trace(apps: Any, schema_editor: Any) -> None:
    """Reads which datasets each synthetic set was made from, where the job that made it still exists."""
    Dataset, Job = apps.get_model("datasets", "Dataset"), apps.get_model("jobs", "Job")
    made_from: dict[str, list[dict[str, Any]]] = {}
    jobs = Job.objects.filter(kind__in=["render", "translation", "adaptation"], state="succeeded")
    for job in jobs.order_by("created_at"):
        snapshots = [each for key in ("datasets", "renders") for each in job.params.get(key, ())]
        read = [{"id": each["id"], "revision": each.get("revision", 0)} for each in snapshots]
        read += [earlier for each in snapshots for earlier in made_from.get(each["id"], ())]
        made = [job.result[key] for key in ("renders", "dataset") if key in job.result]
        made_from |= dict.fromkeys(made, read)
        Dataset.objects.filter(pk__in=made).update(made_from=read)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_sharing_and_lineage"), ("synthetic", "0003_trace_lineage")]

    operations = [
        migrations.AddField("dataset", "made_from", models.JSONField(default=list)),
        migrations.RunPython(trace, migrations.RunPython.noop),
    ]
