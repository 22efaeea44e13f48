from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete


class DatasetsConfig(AppConfig):
    name = "webapp.datasets"

    def ready(self) -> None:
        pre_delete.connect(_forget_case, "cases.Case")


def _forget_case(instance: Any, **kwargs: Any) -> None:
    from webapp.datasets.lineage import forget_case  # its imports would slow the start of every command

    forget_case(instance)
