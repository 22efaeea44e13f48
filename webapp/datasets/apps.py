from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete


class DatasetsConfig(AppConfig):
    name = "webapp.datasets"

    def ready(self) -> None:
        for model in ("cases.Case", "datasets.Dataset"):
            pre_delete.connect(_remove_copies, model)


def _remove_copies(sender: Any, instance: Any, **kwargs: Any) -> None:
    from webapp.datasets import lineage  # its imports would slow the start of every command

    if sender._meta.model_name == "case":
        lineage.forget_case(instance)
    else:
        lineage.forget_dataset(instance)
