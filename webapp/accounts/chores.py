import time

from webapp.accounts.models import Allowance
from webapp.chores import every


@every(minutes=10)
def forget_old_allowances() -> None:
    Allowance.objects.filter(minute__lt=time.time() // 60 - 10).delete()
