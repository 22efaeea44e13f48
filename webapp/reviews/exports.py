"""An analysis's files with the review in them. They are made when asked for, so none is ever out of date."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO, StringIO
from itertools import islice
from typing import Any, cast
from uuid import UUID

from ml.analysis.report.reviewed_tables import COLUMNS, reviewed_frames, reviewed_row
from ml.analysis.review import Remark
from webapp import storage
from webapp.cases.models import Case
from webapp.jobs.models import Job
from webapp.reviews import findings, stored
from webapp.reviews.models import Findings, Review

AT_ONCE = 200  # analyses


def episode_rows(analyses: Iterable[Job]) -> Iterator[tuple[Job, list[dict[str, Any]] | None]]:
    """Each analysis with its rows of the reviewed episodes.csv, or with None if it has no results."""
    analyses = iter(analyses)
    while chunk := list(islice(analyses, AT_ONCE)):
        found = Findings.objects.in_bulk([job.pk for job in chunk])
        reviews: dict[UUID | None, list[Review]] = defaultdict(list)
        for review in findings.REVIEWS.filter(case__in={job.case_id for job in chunk}):
            reviews[review.case_id].append(review)
        for job in chunk:
            own = found.get(job.pk)
            yield job, list(map(reviewed_row, own.lay_over(reviews[job.case_id]))) if own else None


def summary_pdf(analysis: Job) -> Iterable[bytes]:
    from ml.analysis.report.pdf.pictures import Pictures  # reportlab and its fonts would slow every start
    from ml.analysis.report.pdf.summary import write_summary

    report = stored.report(analysis).model_copy(update={"title": cast(Case, analysis.case).title})
    pictures = Pictures(stored.masks(analysis, 0, 0).geometry, lambda at: stored.masks_near(analysis, at).key_frame(at))
    pdf = BytesIO()
    write_summary(pdf, report, findings.episodes(analysis), _comments(analysis), stored.timeline(analysis), pictures)
    return [pdf.getvalue()]


def episodes_csv(analysis: Job) -> Iterable[bytes]:
    table = csv.DictWriter(text := StringIO(), COLUMNS)
    table.writeheader()
    table.writerows(map(reviewed_row, findings.episodes(analysis)))
    return [text.getvalue().encode("utf-8-sig")]  # without the mark, Excel garbles a name with an accent


def frames_csv(analysis: Job) -> Iterable[bytes]:
    return map(str.encode, reviewed_frames(stored.frame_lines(analysis), findings.episodes(analysis)))


def report_json(analysis: Job) -> Iterable[bytes]:
    report = json.loads(storage.read(analysis.files["report.json"]))
    report["title"] = cast(Case, analysis.case).title
    report["review"] = {
        "episodes": [entry.model_dump(mode="json") for entry in findings.episodes(analysis)],
        "comments": [comment.model_dump(mode="json") for comment in _comments(analysis)],
    }
    return [json.dumps(report, indent=2).encode()]


def _comments(analysis: Job) -> list[Remark]:
    return [comment.as_result() for comment in findings.COMMENTS.filter(case=analysis.case_id, review=None)]


EXPORTS: dict[str, Callable[[Job], Iterable[bytes]]] = {
    "summary.pdf": summary_pdf,
    "episodes.csv": episodes_csv,
    "frames.csv": frames_csv,
    "report.json": report_json,
}
