from django.apps import AppConfig
from django.db.models.signals import pre_delete


class DatasetsConfig(AppConfig):
    name = "webapp.datasets"

    def ready(self) -> None:
        from webapp.datasets.lineage import forget_case

        pre_delete.connect(forget_case, "cases.Case")
