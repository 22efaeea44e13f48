"""Many cases as one CSV. docs/cases.md defines its columns."""

import csv
from collections.abc import Iterator, Sequence
from io import TextIOWrapper
from typing import IO, Any, cast
from uuid import UUID

from ml.analysis.report import reviewed_tables
from ml.analysis.report.tables import EPISODE_COLUMNS, as_text, cells, episode_row
from ml.analysis.report.types import Descriptors, Episode
from ml.instruments.figures import InstrumentFigures
from webapp.cases.models import Case
from webapp.jobs.models import Job
from webapp.registry.models import ModelVersion
from webapp.reviews import stored
from webapp.reviews.exports import AT_ONCE, episode_rows
from webapp.reviews.findings import SHOWN_ANALYSIS

Row = dict[str, Any]

ABOUT = (
    *("case", "name", "tags", "uploaded_at", "sha256", "analysis", "state"),
    *("model", "model_version", "model_sha256", "quick", "bench", "case_duration_s", "case_episodes"),
)
COVERAGE = ("measured_s", "no_picture_s", "outside_s")
VERDICTS = ("confirmed", "rejected", "unreviewed")
DESCRIPTORS = [name for name in EPISODE_COLUMNS if name in Descriptors.model_fields or name.startswith("time_to_")]
INSTRUMENTS = [name for name, field in InstrumentFigures.model_fields.items() if field.default is None]
COLUMNS = {
    "cases": (
        *ABOUT,
        *COVERAGE,
        *("model_episodes", *VERDICTS, "added", "bleeding_s", "first_bleed_s", "sightings"),
        *DESCRIPTORS,
        *(f"instrument_{name}" for name in INSTRUMENTS),
    ),
    "episodes": (*ABOUT, *reviewed_tables.COLUMNS),
}


def analyses_of(cases: Sequence[Case]) -> list[UUID]:
    """What each case's page shows: its own analysis or, while that has no results, the newest one that has."""
    chosen: dict[UUID, UUID | None] = {}
    for start in range(0, len(cases), AT_ONCE):
        some = Case.objects.filter(pk__in=[case.pk for case in cases[start : start + AT_ONCE]])
        chosen |= dict(some.values_list("pk", SHOWN_ANALYSIS))
    return [job for case in cases if (job := chosen.get(case.pk) or case.job_id)]


def write(file: IO[bytes], analyses: Sequence[UUID], rows: str) -> None:
    text = TextIOWrapper(file, "utf-8-sig", newline="")  # without the mark, Excel garbles a name with an accent
    table = csv.DictWriter(text, COLUMNS[rows])
    table.writeheader()
    for start in range(0, len(analyses), AT_ONCE):
        for row in _rows(analyses[start : start + AT_ONCE], rows):
            table.writerow(dict(zip(row, cells(row.values()), strict=True)))
    text.detach()


def _rows(ids: Sequence[UUID], rows: str) -> Iterator[Row]:
    found = Job.objects.select_related("case", "findings").prefetch_related("case__parts", "case__tags").in_bulk(ids)
    versions = ModelVersion.objects.filter(pk__in={pk for job in found.values() for pk in job.params["models"]})
    models = {str(model.pk): model for model in versions.defer("card")}
    for job, episodes in episode_rows(found[pk] for pk in ids if pk in found):
        about = _about(job, [models[pk] for pk in job.params["models"] if pk in models])
        if rows == "episodes":
            yield from [about | episode for episode in episodes or [{}]]  # a case with none must not vanish
        else:
            yield about if episodes is None else about | _figures(job, episodes)


def _about(job: Job, models: Sequence[ModelVersion]) -> Row:
    case, findings = cast(Case, job.case), getattr(job, "findings", None)
    return {
        "case": str(case.pk),
        "name": as_text(case.title),
        "tags": as_text("; ".join(tag.name for tag in case.tags.all())),
        "uploaded_at": case.created_at.isoformat(timespec="seconds"),
        "sha256": " ".join(part.sha256 or "" for part in case.parts.all()).strip(),
        "analysis": str(job.pk),
        "state": job.state,
        "model": as_text(" + ".join(model.name for model in models)),
        "model_version": " + ".join(str(model.version) for model in models),
        "model_sha256": " + ".join(model.sha256 for model in models),
        "quick": int(job.params["quick"]),
        "bench": int(job.params["bench"]),
        "case_duration_s": findings.duration_s if findings else None,
        "case_episodes": findings.standing if findings else None,
    }


def _figures(job: Job, episodes: Sequence[Row]) -> Row:
    try:
        report = stored.report(job)
    except FileNotFoundError:  # one lost file must not keep back a whole study
        return {}
    whole = episode_row(0, Episode(**dict(report.summary), start_s=0, end_s=report.video.duration_s, source=None))
    row = {name: getattr(report.coverage, name) for name in COVERAGE} | {name: whole[name] for name in DESCRIPTORS}
    row |= {f"instrument_{name}": getattr(report.instruments, name) for name in INSTRUMENTS}
    if report.summary.max_occupancy is not None:
        row |= {"model_episodes": len(report.episodes), "sightings": len(report.sightings)}
    if job.findings.standing is not None:
        spans = sorted((start, end) for start, end, _ in job.findings.outline["episodes"])
        row |= {verdict: sum(episode["verdict"] == verdict for episode in episodes) for verdict in VERDICTS}
        row["added"] = sum(episode["origin"] == "added" for episode in episodes)
        row |= {"bleeding_s": _covered_s(spans), "first_bleed_s": spans[0][0] if spans else None}
    return row


def _covered_s(spans: Sequence[tuple[float, float]]) -> float:
    """Two bleeds at once count once."""
    covered = reached = 0.0
    for start, end in spans:
        covered += max(0, end - max(start, reached))
        reached = max(reached, end)
    return covered
