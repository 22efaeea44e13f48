import time

from webapp.accounts.models import Allowance
from webapp.celery import periodic_task


@periodic_task(minutes=10)
def delete_old_allowances() -> None:
    """Delete rate-limit counters that are more than ten minutes old."""
    Allowance.objects.filter(minute__lt=time.time() // 60 - 10).delete()
