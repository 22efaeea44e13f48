from typing import Any

from django.apps import AppConfig, apps
from django.db.models import F
from django.db.models.signals import pre_delete


class RegistryConfig(AppConfig):
    name = "webapp.registry"

    def ready(self) -> None:
        pre_delete.connect(_count_deleted_case, "cases.Case")


def _count_deleted_case(instance: Any, **kwargs: Any) -> None:
    """Count the case as deleted on every model and generator that was trained on it."""
    from webapp.registry.models import Trained

    for model in apps.get_models():
        if issubclass(model, Trained):
            model._default_manager.filter(cases=instance).update(deleted_cases=F("deleted_cases") + 1)
