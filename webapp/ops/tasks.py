from webapp.celery import periodic_task
from webapp.ops import reserve

periodic_task(seconds=20)(reserve.refill)
