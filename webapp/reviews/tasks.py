"""A periodic task that updates counts left out of date by an upgrade, or by a crash just after an analysis."""

from webapp.celery import periodic_task
from webapp.reviews import findings
from webapp.reviews.models import Findings

MAX_CASES = 200  # in one run, so that the task stays short


@periodic_task(seconds=10)
def update_stale_findings() -> None:
    for case_id in Findings.objects.filter(stale=True).values_list("job__case", flat=True).distinct()[:MAX_CASES]:
        findings.refresh_findings(case_id)
