"""Writes many cases as one CSV. docs/cases.md defines its columns."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import TextIOWrapper
from typing import IO, Any, cast
from uuid import UUID

from ml.analysis.report import reviewed_tables
from ml.analysis.report.tables import escape_formula, format_cells
from ml.analysis.review import Remark, ReviewedEpisode
from ml.instruments.figures import InstrumentFigures
from webapp.cases.models import Case
from webapp.jobs.models import Job
from webapp.registry.models import ModelVersion
from webapp.reviews import stored
from webapp.reviews.exports import episodes_of
from webapp.reviews.findings import COMMENTS, SHOWN_ANALYSIS, with_figures

Row = dict[str, Any]

BATCH_SIZE = 200  # cases
CASE_COLUMNS = (
    *("case", "name", "tags", "uploaded_at", "sha256", "analysis", "state"),
    *("model", "model_version", "model_sha256", "quick", "bench", "case_duration_s", "case_episodes"),
    *("finding", "earlier_detector"),
)
COVERAGE = ("measured_s", "no_picture_s", "outside_s")
VERDICTS = ("confirmed", "rejected", "unreviewed")
BLOOD = ("blood_in_view_s", "mean_occupancy", "blood_burden")
INSTRUMENTS = [name for name, field in InstrumentFigures.model_fields.items() if field.default is None]
COLUMNS = {
    "cases": (
        *CASE_COLUMNS,
        *COVERAGE,
        *("model_episodes", *VERDICTS, "added", "bleeding_s", "first_bleed_s", "sightings"),
        *("possible", "model_bleeding_s", *BLOOD),
        *reviewed_tables.DESCRIPTORS,
        *(f"instrument_{name}" for name in INSTRUMENTS),
    ),
    "episodes": (*CASE_COLUMNS, *reviewed_tables.COLUMNS),
    "comments": (*CASE_COLUMNS, *reviewed_tables.COMMENT_COLUMNS),
}


def analyses_of(cases: Sequence[Case]) -> list[UUID]:
    """Return the id of the analysis that each case's page shows, or of its pending one if it has no results."""
    chosen: dict[UUID, UUID | None] = {}
    for start in range(0, len(cases), BATCH_SIZE):
        batch = Case.objects.filter(pk__in=[case.pk for case in cases[start : start + BATCH_SIZE]])
        chosen |= dict(batch.values_list("pk", SHOWN_ANALYSIS))
    return [job for case in cases if (job := chosen.get(case.pk) or case.job_id)]


def write(file: IO[bytes], analyses: Sequence[UUID], rows: str) -> None:
    """Write the analyses' results to `file` as CSV. `rows` selects what one row stands for."""
    text = TextIOWrapper(file, "utf-8-sig", newline="")  # without a byte order mark, Excel garbles accents
    table = csv.DictWriter(text, COLUMNS[rows])
    table.writeheader()
    for start in range(0, len(analyses), BATCH_SIZE):
        for row in _iter_csv_rows(analyses[start : start + BATCH_SIZE], rows):
            table.writerow(dict(zip(row, format_cells(row.values()), strict=True)))
    text.detach()


def _iter_csv_rows(ids: Sequence[UUID], rows: str) -> Iterator[Row]:
    found = Job.objects.select_related("case", "findings").prefetch_related("case__parts", "case__tags").in_bulk(ids)
    versions = ModelVersion.objects.filter(pk__in={pk for job in found.values() for pk in job.params["models"]})
    models = {str(model.pk): model for model in versions.defer("card")}
    jobs = [found[pk] for pk in ids if pk in found]
    episodes, comments = episodes_of(jobs), _comments_by_case(jobs if rows == "comments" else [])
    for job in jobs:
        columns = _case_columns(job, [models[pk] for pk in job.params["models"] if pk in models])
        if rows == "comments":
            own = reviewed_tables.comment_rows(episodes.get(job.pk, []), comments[job.case_id])
            yield from (columns | comment for comment in own)
        elif rows == "episodes" and episodes.get(job.pk):
            yield from (columns | reviewed_tables.reviewed_row(entry) for entry in with_figures(job, episodes[job.pk]))
        elif rows == "cases" and job.pk in episodes:
            yield columns | _figures(job, episodes[job.pk])
        else:
            yield columns  # a case with no episode, or no results, must still appear in a study


def _comments_by_case(jobs: Sequence[Job]) -> dict[UUID | None, list[Remark]]:
    comments: dict[UUID | None, list[Remark]] = defaultdict(list)
    for comment in COMMENTS.filter(case__in={job.case_id for job in jobs}):
        comments[comment.case_id].append(comment.as_result())
    return comments


def _case_columns(job: Job, models: Sequence[ModelVersion]) -> Row:
    """Return the columns that describe a case, its analysis and models, and its overall finding."""
    case, findings = cast(Case, job.case), getattr(job, "findings", None)
    return {
        "case": str(case.pk),
        "name": escape_formula(case.title),
        "tags": escape_formula("; ".join(tag.name for tag in case.tags.all())),
        "uploaded_at": case.created_at.isoformat(timespec="seconds"),
        "sha256": " ".join(part.sha256 or "" for part in case.parts.all()).strip(),
        "analysis": str(job.pk),
        "state": job.state,
        "model": escape_formula(" + ".join(model.name for model in models)),
        "model_version": " + ".join(str(model.version) for model in models),
        "model_sha256": " + ".join(model.sha256 for model in models),
        "quick": int(job.params["quick"]),
        "bench": int(job.params["bench"]),
        "case_duration_s": findings.duration_s if findings else None,
        "case_episodes": findings.standing if findings else None,
        "finding": findings.outcome if findings else None,
        "earlier_detector": int(findings.by_earlier_detector) if findings else None,
    }


def _figures(job: Job, episodes: Sequence[ReviewedEpisode]) -> Row:
    """Return the measurement and review columns of a case's row."""
    try:
        report = stored.report(job)
    except FileNotFoundError:  # one lost file must not fail the whole export
        return {}
    summary, findings = report.summary, job.findings
    row = {name: getattr(report.coverage, name) for name in COVERAGE} | reviewed_tables.descriptor_row(summary)
    row |= {f"instrument_{name}": getattr(report.instruments, name) for name in INSTRUMENTS}
    row |= {name: getattr(summary, name) for name in BLOOD} | {"model_bleeding_s": summary.bleeding_s}
    if summary.max_occupancy is not None:
        row |= {"model_episodes": len(report.episodes), "sightings": len(report.sightings)}
    if findings.standing is not None:
        row |= {verdict: sum(episode.verdict == verdict for episode in episodes) for verdict in VERDICTS}
        row["added"] = sum(episode.origin == "added" for episode in episodes)
        row["first_bleed_s"] = next((episode.start_s for episode in episodes if episode.counts), None)
        row |= {"possible": findings.possible, "bleeding_s": findings.bleeding_s}
    return row
