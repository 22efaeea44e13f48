"""The small picture by which a list shows a case. It never shows a view from outside the body."""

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


def take(report: Report, masks_near: Callable[[float], Store]) -> bytes | None:
    """From the pictures that an analysis kept, which are blurred wherever its overlay is."""
    if (time_s := _moment(report)) is None or not (found := masks_near(time_s).key_frame(time_s)):
        return None
    ImageOps.fit(Image.fromarray(found[1]), SIZE).save(jpeg := BytesIO(), "JPEG", quality=75)
    return jpeg.getvalue()


def keep(analysis: Job, jpeg: bytes | None) -> None:
    Thumbnail.objects.update_or_create(case_id=cast(UUID, analysis.case_id), defaults={"jpeg": jpeg})


def _moment(report: Report) -> float | None:
    """The peak of the largest bleed or sighting, or else the middle of the longest measured stretch."""
    if report.settings.bench or not report.coverage.measured_s:  # on a bench, any view counts as inside
        return None
    likely = [episode for episode in report.episodes if episode.likely]
    if largest := max(
        likely or report.episodes or report.sightings, key=lambda seen: seen.max_area_px or 0, default=None
    ):
        return largest.peak_s
    gaps = report.coverage.gaps
    starts, ends = [0, *(gap.end_s for gap in gaps)], [*(gap.start_s for gap in gaps), report.video.duration_s]
    return sum(max(zip(starts, ends, strict=True), key=lambda span: span[1] - span[0])) / 2
