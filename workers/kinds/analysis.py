"""Analyses a case. The job uses the chunks that idle workers have finished, but never waits for them."""

from collections.abc import Callable
from typing import Any, cast

from ml.analysis.options import Options
from ml.analysis.pipeline import analyze, count_chunks
from ml.analysis.report.curves import read_timeline
from ml.analysis.report.types import Report
from ml.analysis.store import Store
from ml.progress import Progress
from ml.segment.bundle import Bundle
from ml.video.source import Part
from webapp.cases import thumbnails
from webapp.cases.models import Case
from webapp.cases.services import fetch_videos
from webapp.jobs.models import Job, Kind
from webapp.jobs.services import enqueue
from webapp.redactions.models import Edit
from webapp.registry.services import load_bundles
from webapp.reviews import findings
from webapp.reviews.stored import TIMELINE


def run(job: Job, progress: Progress) -> Callable[[], dict[str, Any]]:
    parts, options = load_inputs(job)
    _queue_assistants(job, count_chunks(parts, options, job.work_folder))
    analyze(parts, job.out_folder, options, work=job.work_folder, progress=progress)
    report = Report.model_validate_json((job.out_folder / "report.json").read_bytes())
    with (job.out_folder / "frames.csv").open(encoding="ascii", newline="") as frames:
        (job.out_folder / TIMELINE).write_text(read_timeline(frames).model_dump_json(), "ascii")
    masks, measured = Store(job.out_folder), report.summary.max_occupancy is not None
    thumbnail = thumbnails.make_jpeg(report, lambda _: masks)

    def publish() -> dict[str, Any]:
        findings.save_findings(job, report)
        thumbnails.save(job, thumbnail)
        return {
            "duration_s": report.video.duration_s,
            "episodes": len(report.episodes) if measured else None,
            "sightings": len(report.sightings) if measured else None,
        }

    return publish


def load_inputs(job: Job) -> tuple[list[Part], Options]:
    """Return an analysis's video files and options."""
    options = options_of(job, load_bundles(job.team, job.params["models"]))
    return fetch_videos([cast(Case, job.case)]), options


def options_of(analysis: Job, models: tuple[Bundle, ...]) -> Options:
    """Return an analysis's options, with the case's current manual redactions and restored areas."""
    edits, params = Edit.objects.filter(case=analysis.case_id), analysis.params
    return Options(
        models=models,
        bench=params["bench"],
        quick=params["quick"],
        redactions=edits.manual(),
        restored=edits.restored(),
    )


def _queue_assistants(job: Job, chunks: int) -> None:
    """Queue an assistance job for each chunk but the first. They start from the end, so little is done twice."""
    if chunks > 1 and not job.assistants.exists():
        assistants = Job.objects.bulk_create(
            Job(team=job.team, kind=Kind.ASSISTANCE, assists=job, params={"stretch": index})
            for index in range(chunks - 1, 0, -1)
        )
        enqueue(assistants[0])
