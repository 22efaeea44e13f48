from typing import Any

from django.db import migrations


def set_outcomes(apps: Any, schema_editor: Any) -> None:
    """Fill in the new totals from the stored outlines. A periodic task then matches the reviews by today's rules."""
    Findings = apps.get_model("reviews", "Findings")
    for findings in Findings.objects.exclude(standing=None).only("standing", "outline").iterator():
        findings.bleeding_s = reached_s = 0
        for start_s, end_s, _ in sorted(findings.outline["episodes"]):
            findings.bleeding_s += max(0, end_s - max(start_s, reached_s))
            reached_s = max(reached_s, end_s)
        findings.bleeding_s = round(findings.bleeding_s, 3)
        without_episodes = "possible" if findings.outline["sightings"] else "earlier_detector"
        findings.outcome = "bleeding" if findings.standing else without_episodes
        findings.save(update_fields=["bleeding_s", "outcome"])
    Findings.objects.filter(job__case__reviews__isnull=False).update(stale=True)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0003_ranked_episodes")]
    operations = [migrations.RunPython(set_outcomes, migrations.RunPython.noop)]
