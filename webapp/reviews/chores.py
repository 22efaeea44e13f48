"""Updates the counts that an upgrade, or a crash just after an analysis, left out of date."""

from webapp.chores import every
from webapp.reviews import findings
from webapp.reviews.models import Findings

MAX_CASES = 200  # at a time, so that the other periodic tasks are not held up


@every(seconds=10)
def update_stale_findings() -> None:
    for case_id in Findings.objects.filter(stale=True).values_list("job__case", flat=True).distinct()[:MAX_CASES]:
        findings.follow_reviews(case_id)
