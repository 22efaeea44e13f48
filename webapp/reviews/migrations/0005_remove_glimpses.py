from django.db import migrations


class Migration(migrations.Migration):
    """Plain copies now take what to hide from the report's `redactions`, or screen every frame again."""

    dependencies = [("reviews", "0004_outcomes_of_stored_cases")]
    operations = [migrations.RemoveField("findings", "glimpses")]
