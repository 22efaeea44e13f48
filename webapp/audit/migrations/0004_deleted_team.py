from typing import Any

from django.db import migrations, models


def mark_orphans(apps: Any, schema_editor: Any) -> None:
    apps.get_model('audit', 'Entry').objects.filter(team=None).update(deleted_team='(unknown)')


class Migration(migrations.Migration):

    dependencies = [
        ('audit', '0003_used'),
    ]

    operations = [
        migrations.AddField(
            model_name='entry',
            name='deleted_team',
            field=models.CharField(blank=True, help_text="The team's name, if it has been deleted.", max_length=100),
        ),
        migrations.RunPython(mark_orphans, migrations.RunPython.noop),
    ]
