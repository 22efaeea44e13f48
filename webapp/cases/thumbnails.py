"""Thumbnails for the case list. A thumbnail never shows a view from outside the body."""

from collections.abc import Callable
from io import BytesIO
from typing import cast
from uuid import UUID

from PIL import Image, ImageOps

from ml.analysis.report.types import Report
from ml.analysis.store import Store
from webapp.cases.models import Thumbnail
from webapp.jobs.models import Job

SIZE = (192, 108)


def make_jpeg(report: Report, get_store: Callable[[float], Store]) -> bytes | None:
    """Return a JPEG thumbnail made from an analysis's redacted key frames, or None if no frame is suitable."""
    if (time_s := _choose_time(report)) is None or not (key_frame := get_store(time_s).key_frame(time_s)):
        return None
    ImageOps.fit(Image.fromarray(key_frame[1]), SIZE).save(jpeg := BytesIO(), "JPEG", quality=75)
    return jpeg.getvalue()


def save(analysis: Job, jpeg: bytes | None) -> None:
    Thumbnail.objects.update_or_create(case_id=cast(UUID, analysis.case_id), defaults={"jpeg": jpeg})


def _choose_time(report: Report) -> float | None:
    """Return the peak time of the largest episode or blood in view, else the middle of the longest measured range."""
    if report.settings.bench or not report.coverage.measured_s:  # on a bench, any view counts as inside
        return None
    likely = [episode for episode in report.episodes if episode.likely]
    events = likely or report.episodes or report.sightings
    if largest := max(events, key=lambda event: event.max_area_px or 0, default=None):
        return largest.peak_s
    gaps = report.coverage.gaps
    starts, ends = [0, *(gap.end_s for gap in gaps)], [*(gap.start_s for gap in gaps), report.video.duration_s]
    return sum(max(zip(starts, ends, strict=True), key=lambda span: span[1] - span[0])) / 2
