from django.db import migrations, models

OUTCOMES = [
    ("bleeding", "With bleeding"),
    ("possible", "Possible episodes, or blood in view"),
    ("earlier_detector", "Analysed by the earlier detector"),
    ("none", "No bleeding found"),
    ("unmeasured", "Not measured"),
]


class Migration(migrations.Migration):
    dependencies = [("reviews", "0002_earlier_findings")]
    operations = [
        migrations.AddField("review", "number", models.PositiveIntegerField(null=True)),
        migrations.AddField("findings", "report_format", models.PositiveSmallIntegerField(default=1)),
        migrations.AddField("findings", "identical", models.JSONField(default=list)),
        migrations.AddField("findings", "range_figures", models.JSONField(default=dict)),
        migrations.AddField("findings", "stale", models.BooleanField(db_index=True, default=False)),
        migrations.AddField(
            "findings",
            "outcome",
            models.CharField(choices=OUTCOMES, default="unmeasured", max_length=16),
        ),
        migrations.AddField("findings", "bleeding_s", models.FloatField(null=True)),
        migrations.AddField("findings", "possible", models.PositiveIntegerField(default=0)),
    ]
