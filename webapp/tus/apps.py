from django.apps import AppConfig

from webapp.core.signals import team_deleting, upload_starting


class TusConfig(AppConfig):
    name = "webapp.tus"

    def ready(self) -> None:
        from webapp.tus import room
        from webapp.tus.models import Upload

        upload_starting.connect(lambda length, **_: room.require(length), weak=False)
        team_deleting.connect(lambda team, **_: Upload.objects.filter(team=team).delete(), weak=False)
