from webapp.care import reserve
from webapp.celery import periodic_task

periodic_task(seconds=20)(reserve.refill)
