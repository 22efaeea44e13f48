from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete


class CorrectionsConfig(AppConfig):
    name = "webapp.corrections"

    def ready(self) -> None:
        for model in ("cases.Case", "corrections.Frame"):
            pre_delete.connect(_remove_frames, model)


def _remove_frames(sender: Any, instance: Any, **kwargs: Any) -> None:
    """Take a deleted case's frames out of their datasets, or remove the copies of a deleted frame."""
    from webapp.corrections import services  # its imports would slow the start of every command

    if sender._meta.model_name == "case":
        services.remove_frames(instance.frames.all())
    else:
        services.forget_frame(instance)
