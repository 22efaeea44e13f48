from webapp.care import reserve
from webapp.chores import every

every(seconds=20)(reserve.refill)
