"""Exports of an analysis that include its review. They are made on request, so they are never out of date."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO, StringIO
from typing import Any, cast
from uuid import UUID

from ml.analysis.report.reviewed_tables import COLUMNS, COMMENT_COLUMNS, comment_rows, reviewed_frames, reviewed_row
from ml.analysis.review import Remark, ReviewedEpisode
from webapp.cases.models import Case
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.reviews import findings, stored
from webapp.reviews.models import Review


def episodes_of(analyses: Sequence[Job]) -> dict[UUID, list[ReviewedEpisode]]:
    """Return the episodes of each analysis that has results, in a fixed number of queries."""
    reviews: dict[UUID | None, list[Review]] = defaultdict(list)
    for review in findings.REVIEWS.filter(case__in={job.case_id for job in analyses}):
        reviews[review.case_id].append(review)
    return {job.pk: job.findings.match_reviews(reviews[job.case_id]) for job in analyses if hasattr(job, "findings")}


def summary_pdf(analysis: Job) -> Iterable[bytes]:
    from ml.analysis.report.pdf.pictures import FrameRenderer  # reportlab and its fonts would slow every start
    from ml.analysis.report.pdf.summary import write_summary

    report = stored.report(analysis).model_copy(update={"title": cast(Case, analysis.case).title})
    geometry, episodes = stored.open_masks(analysis, 0, 0).geometry, findings.measured_episodes(analysis)
    renderer = FrameRenderer(geometry, lambda time_s: stored.masks_near(analysis, time_s).key_frame(time_s))
    write_summary(pdf := BytesIO(), report, episodes, _case_comments(analysis), stored.timeline(analysis), renderer)
    return [pdf.getvalue()]


def episodes_csv(analysis: Job) -> Iterable[bytes]:
    return _encode_csv(COLUMNS, map(reviewed_row, findings.measured_episodes(analysis)))


def comments_csv(analysis: Job) -> Iterable[bytes]:
    comments = [comment.as_result() for comment in findings.COMMENTS.filter(case=analysis.case_id)]
    return _encode_csv(COMMENT_COLUMNS, comment_rows(findings.episodes(analysis), comments))


def frames_csv(analysis: Job) -> Iterable[bytes]:
    return map(str.encode, reviewed_frames(stored.read_frames_csv_lines(analysis), findings.episodes(analysis)))


def report_json(analysis: Job) -> Iterable[bytes]:
    report = json.loads(storage.read(analysis.files["report.json"]))
    report["title"] = cast(Case, analysis.case).title
    report["review"] = {
        "episodes": [entry.model_dump(mode="json") for entry in findings.measured_episodes(analysis)],
        "comments": [comment.model_dump(mode="json") for comment in _case_comments(analysis)],
    }
    return [json.dumps(report, indent=2).encode()]


def _encode_csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> Iterable[bytes]:
    table = csv.DictWriter(text := StringIO(), columns)
    table.writeheader()
    table.writerows(rows)
    return [text.getvalue().encode("utf-8-sig")]  # without a byte order mark, Excel garbles accented letters


def _case_comments(analysis: Job) -> list[Remark]:
    """Return the comments that are not about an episode."""
    return [comment.as_result() for comment in findings.COMMENTS.filter(case=analysis.case_id, review=None)]


EXPORTS: dict[str, Callable[[Job], Iterable[bytes]]] = {
    "summary.pdf": summary_pdf,
    "episodes.csv": episodes_csv,
    "comments.csv": comments_csv,
    "frames.csv": frames_csv,
    "report.json": report_json,
}
