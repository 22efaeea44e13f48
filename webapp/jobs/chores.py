from datetime import timedelta

from django.utils import timezone

from webapp import storage
from webapp.chores import every
from webapp.jobs.models import Worker

every(seconds=30)(storage.sweep)


@every(hours=1)
def forget_workers() -> None:
    Worker.objects.filter(last_seen__lt=timezone.now() - timedelta(days=1)).delete()
