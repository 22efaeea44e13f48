"""Updates the counts that an upgrade, or a crash just after an analysis, left out of date."""

from webapp.celery import periodic_task
from webapp.reviews import findings
from webapp.reviews.models import Findings

MAX_CASES = 200  # in one run, so that the task stays short


@periodic_task(seconds=10)
def update_stale_findings() -> None:
    for case_id in Findings.objects.filter(stale=True).values_list("job__case", flat=True).distinct()[:MAX_CASES]:
        findings.follow_reviews(case_id)
