from typing import Any

from django.apps import AppConfig

from webapp.core.signals import find_file_owner


class JobsConfig(AppConfig):
    name = "webapp.jobs"

    def ready(self) -> None:
        find_file_owner.connect(_is_listed_output)


def _is_listed_output(parts: tuple[str, ...], **kwargs: Any) -> bool | None:
    """Return whether a job still lists the output at jobs/ID/attempt-N/NAME, or None for any other path."""
    from webapp.jobs.models import Job

    if parts[0] != "jobs" or len(parts) <= 3:
        return None
    return "/".join(parts[3:]) in (Job.objects.filter(pk=parts[1]).values_list("outputs", flat=True).first() or ())
