"""Queue statistics for the pages, the metrics and `trocar doctor`."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Min, QuerySet

from webapp.jobs.models import ACTIVE, QUEUES, Job, Kind, State, Worker


class QueueStats(NamedTuple):
    name: str
    running: int
    queued: int
    oldest: datetime | None  # when the oldest queued job was created
    workers: list[Worker]  # live workers only


def get_queue_stats(jobs: QuerySet[Job]) -> list[QueueStats]:
    """Return the statistics of every queue, counting only the given jobs."""
    active = jobs.filter(state__in=ACTIVE, assists=None).order_by()
    groups = list(active.values("kind", "state").annotate(count=Count("pk"), oldest=Min("created_at")))
    workers = [worker for worker in Worker.objects.all() if worker.is_alive]

    def queue(name: str) -> QueueStats:
        running, queued = (
            [group for group in groups if group["kind"] in Kind.of(name) and group["state"] == state]
            for state in (State.RUNNING, State.QUEUED)
        )
        return QueueStats(
            name,
            running=sum(group["count"] for group in running),
            queued=sum(group["count"] for group in queued),
            oldest=min((group["oldest"] for group in queued), default=None),
            workers=[worker for worker in workers if name in worker.queues],
        )

    return [queue(name) for name in QUEUES]
