from collections.abc import Callable
from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete


class DatasetsConfig(AppConfig):
    name = "webapp.datasets"

    def ready(self) -> None:
        for model in ("cases.Case", "corrections.Frame", "datasets.Dataset"):
            pre_delete.connect(_remove_copies, model)


def _remove_copies(sender: Any, instance: Any, **kwargs: Any) -> None:
    from webapp.datasets import lineage  # its imports would slow the start of every command

    forget: dict[str, Callable[[Any], None]] = {
        "case": lineage.forget_case,
        "frame": lineage.forget_frame,
        "dataset": lineage.forget_dataset,
    }
    forget[sender._meta.model_name](instance)
