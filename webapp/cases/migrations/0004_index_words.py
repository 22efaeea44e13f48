from typing import Any

from django.db import migrations

from webapp.cases.models import normalize_for_search


def index_words(apps: Any, schema_editor: Any) -> None:
    Case = apps.get_model("cases", "Case")
    cases = list(Case.objects.prefetch_related("parts"))
    for case in cases:
        case.words = normalize_for_search(" ".join([case.title, *(part.name for part in case.parts.all())])).strip()
    Case.objects.bulk_update(cases, ["words"], batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("cases", "0003_tags_and_thumbnails")]
    operations = [migrations.RunPython(index_words, migrations.RunPython.noop)]
