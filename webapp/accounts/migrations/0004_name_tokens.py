from typing import Any

from django.db import migrations


def name_tokens(apps: Any, schema_editor: Any) -> None:
    Token = apps.get_model('accounts', 'Token')
    hashed = apps.get_model('knox', 'AuthToken').objects.all()
    Token.objects.bulk_create(Token(hashed=row, name='Made on the server') for row in hashed)


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0003_tokens_and_allowances'),
    ]

    operations = [migrations.RunPython(name_tokens, migrations.RunPython.noop)]
