from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_workers_and_logs"),
    ]

    operations = [
        migrations.AddField(model_name="logline", name="error", field=models.TextField(null=True)),
    ]
