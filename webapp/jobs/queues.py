"""How each queue stands, for the pages, the metrics and the doctor."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Min, QuerySet

from webapp.jobs.models import ACTIVE, QUEUES, Job, Kind, State, Worker


class Queue(NamedTuple):
    name: str
    running: int
    queued: int
    oldest: datetime | None  # when the queued job that has waited longest was asked for
    workers: list[Worker]  # those that are alive


def queues(jobs: QuerySet[Job]) -> list[Queue]:
    active = jobs.filter(state__in=ACTIVE, assists=None).order_by()
    groups = list(active.values("kind", "state").annotate(count=Count("pk"), oldest=Min("created_at")))
    workers = [worker for worker in Worker.objects.all() if worker.is_alive]

    def queue(name: str) -> Queue:
        running, queued = (
            [group for group in groups if group["kind"] in Kind.of(name) and group["state"] == state]
            for state in (State.RUNNING, State.QUEUED)
        )
        return Queue(
            name,
            running=sum(group["count"] for group in running),
            queued=sum(group["count"] for group in queued),
            oldest=min((group["oldest"] for group in queued), default=None),
            workers=[worker for worker in workers if name in worker.queues],
        )

    return [queue(name) for name in QUEUES]
