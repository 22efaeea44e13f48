import json
import math
from typing import Any

from django.conf import settings
from django.db import migrations

from webapp.core import storage


def record_findings(apps: Any, schema_editor: Any) -> None:
    """Of the analyses that have none. One whose report is lost is left for `trocar doctor` to find."""
    Findings = apps.get_model("reviews", "Findings")
    for job in apps.get_model("jobs", "Job").objects.filter(kind="analysis", state="succeeded").iterator():
        try:
            report = json.loads(storage.read(settings.FILES_DIR / f"jobs/{job.pk}/attempt-{job.attempt}/report.json"))
        except (FileNotFoundError, ValueError):
            continue
        video, episodes, peak_s = report["video"], report["episodes"], report["summary"]["peak_s"]
        largest = max(episodes, key=lambda episode: episode["max_area_px"] or 0, default=None)
        Findings.objects.create(
            job=job,
            episodes=episodes,
            duration_s=video["duration_s"],
            diagonal_px=math.hypot(video["width"], video["height"]),
            peak_s=peak_s,
            standing=None if peak_s is None else len(episodes),
            unreviewed=len(episodes),
            outline={
                "duration_s": video["duration_s"],
                "episodes": [[episode["start_s"], episode["end_s"], "unreviewed"] for episode in episodes],
                "sightings": [[sighting["start_s"], sighting["end_s"]] for sighting in report["sightings"]],
                "gaps": [[gap["start_s"], gap["end_s"]] for gap in report["coverage"]["gaps"]],
                "key_s": largest["peak_s"] if largest else peak_s,
            },
        )


class Migration(migrations.Migration):
    dependencies = [("reviews", "0001_initial")]
    operations = [migrations.RunPython(record_findings, migrations.RunPython.noop)]
