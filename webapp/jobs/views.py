"""The pages of jobs and workers."""

from importlib.metadata import version
from uuid import UUID

from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from webapp.core.pages import get_or_404, paginate, site_admin_required
from webapp.core.queries import apply_filters
from webapp.jobs import services
from webapp.jobs.api import JobFilter
from webapp.jobs.models import Job, Kind, State, Worker, kinds
from webapp.jobs.services import get_queue_stats

MAX_LOG_LINES = 200
JOBS = Job.objects.filter(assists=None).select_related("case", "dataset", "created_by").prefetch_related("case__parts")


@require_safe
def job_list(request: HttpRequest) -> HttpResponse:
    jobs = Job.objects.restrict(request.user).filter(assists=None)
    running_first = Case(When(state=State.RUNNING, then=0), When(state=State.QUEUED, then=1), default=2)
    matching = apply_filters(request, JobFilter, jobs).order_by(running_first, "-created_at")
    page = paginate(request, matching.values_list("pk", flat=True))
    shown = JOBS.in_bulk(list(page))  # sorting only the ids is faster than sorting the joined rows
    context = {
        "page": page,
        "jobs": [shown[pk] for pk in page if pk in shown],
        "queues": get_queue_stats(jobs),
        "has_jobs": jobs.exists(),
        "states": State.choices,
        "kinds": [(kind, label) for kind, label in kinds() if kind != Kind.ASSISTANCE],
        "given": request.GET,
    }
    return render(request, "jobs/list.html", context)


@require_safe
def job_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = get_or_404(request, JOBS, pk)
    [queue] = [queue for queue in get_queue_stats(Job.objects.restrict(request.user)) if queue.name == job.queue]
    context = {
        "job": job,
        "queue": queue,
        "worker": Worker.objects.filter(name=job.worker).first(),
        "log": [(line, (line.at - job.created_at).total_seconds()) for line in job.log.reverse()[:MAX_LOG_LINES]][::-1],
        "files": [name for name in job.files if not name.startswith("masks/")],
        "took_s": (job.finished_at - job.started_at).total_seconds() if job.finished_at and job.started_at else None,
    }
    return render(request, "jobs/job.html", context)


@site_admin_required
def worker_list(request: HttpRequest) -> HttpResponse:
    running = services.running_by_worker()
    context = {
        "workers": [(worker, running[worker.name]) for worker in Worker.objects.all()],
        "queues": get_queue_stats(Job.objects.all()),
        "release": version("trocar"),
    }
    return render(request, "jobs/workers.html", context)
